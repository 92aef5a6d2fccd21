# DINOv2-B with registers under the detail head, with the default recipe's losses.
_base_ = "../losses/recipe.py"
model = dict(
    type="DetailSegmentor",
    data_preprocessor=dict(
        type="DetailPreProcessor",
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        size_divisor=14,
    ),
    backbone=dict(type="DINOv2", name="facebook/dinov2-with-registers-base"),
    neck=dict(type="DetailNeck"),
    decode_head=dict(
        type="DetailHead",
        in_channels=768,
        num_classes=21,
        loss_decode=dict(type="CrossEntropyLoss", avg_non_ignore=True),
    ),
    test_cfg=dict(prior_weight=0.25, feature_weight=0.7, edge_weight=4),
)
