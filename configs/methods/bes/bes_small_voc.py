# BES for a CPU and VOC 2007. Both networks read one cached backbone, at one image size.
_base_ = "../_cam_classifier_small.py"
model = dict(decode_head=dict(channels=2048, attention=0.001, dropout_ratio=0))
optim_wrapper = dict(optimizer=dict(lr=0.005))

resize = dict(type="Resize", scale=(256, 224))
cams = dict(classifier="classifier", resizes=[resize])
stages = [
    dict(type="ClassifierStage", name="classifier"),
    dict(
        cams, type="BoundaryLabelStage", name="boundaries", backgrounds=(0.45, 0.25), crf_scale=0.25
    ),
    dict(
        type="BoundaryNetStage",
        name="benet",
        labels="boundaries",
        model=dict(
            type="EncoderDecoder",
            data_preprocessor=_base_.model.data_preprocessor,
            backbone=_base_.model.backbone,
            decode_head=dict(
                type="BoundaryHead", in_channels=(256, 512, 1024, 2048), in_index=(0, 1, 2, 3)
            ),
            test_cfg=dict(mode="whole"),
        ),
        pipeline=_base_.train_dataloader.dataset.pipeline,
        options=dict(train_cfg=dict(max_iters=150)),
    ),
    dict(
        cams,
        type="RandomWalkStage",
        name="pseudo",
        detector="benet",
        detector_resize=resize,
        background=0.45,
        walk=dict(steps=16),
    ),
    dict(type="ScoreMasksStage", name="score", source="pseudo"),
]
del resize, cams
