# Images are resized and flipped, never cropped: a size label describes the whole image.
train_dataloader = dict(
    batch_size=4,
    num_workers=4,
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(
        type="VolumetricVOCDataset",
        data_root="data/VOCdevkit/VOC2012",
        split="train",
        sizes="sizes.csv",
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="RandomResize", scale=(512, 512), ratio_range=(0.7, 1.0), keep_ratio=True),
            dict(type="RandomFlip", prob=0.5),
            dict(type="PhotoMetricDistortion"),
            dict(type="PackSizeInputs"),
        ],
    ),
)
val_dataloader = dict(
    batch_size=1,
    num_workers=2,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="VolumetricVOCDataset",
        data_root="data/VOCdevkit/VOC2012",
        split="val",
        masks="SegmentationClass",
        test_mode=True,
        pipeline=[
            dict(type="ReadImage"),
            dict(type="Resize", scale=(512, 512), keep_ratio=True),
            dict(type="ReadMask"),
            dict(type="PackSizeInputs"),
        ],
    ),
)
val_evaluator = dict(type="IoUMetric")
test_dataloader = val_dataloader
test_evaluator = val_evaluator
tta_pipeline = [
    dict(type="ReadImage"),
    dict(
        type="TestTimeAug",
        transforms=[
            [dict(type="Resize", scale=(side, side), keep_ratio=True) for side in (384, 512, 640)],
            [dict(type="RandomFlip", prob=0.0), dict(type="RandomFlip", prob=1.0)],
            [dict(type="ReadMask")],
            [dict(type="PackSizeInputs")],
        ],
    ),
]
