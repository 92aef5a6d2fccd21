# Pascal VOC 2007, sized for a CPU.
# Stretching every image to one size keeps its class shares, and wastes no time on padding.
train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(
        type="VolumetricVOCDataset",
        data_root="data/VOCdevkit/VOC2007",
        split="train",
        sizes="sizes.csv",
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="Resize", scale=(256, 224)),
            dict(type="RandomFlip", prob=0.5),
            dict(type="PackSizeInputs"),
        ],
    ),
)
val_dataloader = dict(
    batch_size=1,
    num_workers=0,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="VolumetricVOCDataset",
        data_root="data/VOCdevkit/VOC2007",
        split="val",
        masks="SegmentationClass",
        test_mode=True,
        pipeline=[
            dict(type="ReadImage"),
            dict(type="Resize", scale=(256, 224)),
            dict(type="ReadMask"),
            dict(type="PackSizeInputs"),
        ],
    ),
)
val_evaluator = dict(type="IoUMetric")
test_dataloader = val_dataloader
test_evaluator = val_evaluator
