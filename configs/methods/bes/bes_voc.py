# BES for VOC 2012 + SBD.
_base_ = "../_cam_classifier.py"
model = dict(
    backbone=dict(strides=(1, 2, 2, 1), frozen_stages=2),
    decode_head=dict(attention=0.001, dropout_ratio=0),
)
train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="ResizeToFit", size=(512, 512), ratio_range=(320 / 512, 1.0)),
            dict(type="RandomFlip", prob=0.5),
            dict(type="PackSizeInputs"),
        ]
    )
)
optim_wrapper = dict(optimizer=dict(lr=0.1, weight_decay=1e-4))

epoch = 10582 // 16
train_cfg = dict(max_iters=5 * epoch)
cams = dict(
    classifier="classifier",
    resizes=[dict(type="Resize", scale_factor=scale) for scale in (0.5, 1.0, 1.5, 2.0)],
)
benet = dict(
    type="EncoderDecoder",
    data_preprocessor=dict(_base_.imagenet_input, size=(512, 512)),
    backbone=dict(
        type="ResNetWithStem",
        depth=50,
        strides=(1, 2, 2, 1),
        frozen_stages=4,
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet50.tv_in1k"),
    ),
    decode_head=dict(
        type="BoundaryHead", in_channels=(64, 256, 512, 1024, 2048), in_index=(0, 1, 2, 3, 4)
    ),
    test_cfg=dict(mode="whole"),
)
stages = [
    dict(type="ClassifierStage", name="classifier"),
    dict(cams, type="BoundaryLabelStage", name="boundaries"),
    dict(
        type="BoundaryNetStage",
        name="benet",
        labels="boundaries",
        model=benet,
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="RandomResize", scale=(500, 500), ratio_range=(0.5, 1.5), keep_ratio=True),
            dict(type="RandomFlip", prob=0.5),
            dict(type="RandomCrop", crop_size=512),
            dict(type="PackSizeInputs"),
        ],
        options=dict(train_cfg=dict(max_iters=3 * epoch), optim_wrapper=dict(paramwise_cfg=None)),
    ),
    dict(
        cams,
        type="RandomWalkStage",
        name="pseudo",
        detector="benet",
        detector_resize=dict(type="Resize", scale_factor=1.0),
    ),
    dict(type="ScoreMasksStage", name="score", source="pseudo"),
]
del epoch, cams, benet
