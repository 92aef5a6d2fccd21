# Adds the overlap-back-void rule: cross-entropy first, and then with the dense CRF loss.
# With --resume, it goes on in the work directory of box_to_tag_small_voc.
_base_ = "box_to_tag_small_voc.py"
stages = [
    *_base_.stages,
    dict(type="BoxMasksStage", name="back_void_masks", rule="overlap-back-void"),
    dict(type="ScoreMasksStage", name="back_void_score", source="back_void_masks"),
    dict(type="BoxSegmenterStage", name="back_void", masks="back_void_masks"),
    dict(
        type="BoxSegmenterStage",
        name="back_void_then_crf",
        masks="back_void_masks",
        start_from="back_void",
        options=dict(
            model=dict(size_losses=[dict(type="DenseCRFLoss", scale=0.25)]),
            train_cfg=dict(max_iters=200),
        ),
    ),
]
