# A folder with classes.txt, sizes.csv, images/train, images/val and masks/val, sized for a CPU.
# Stretching every image to one size keeps its class shares, and wastes no time on padding.
train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(
        type="VolumetricDataset",
        data_root="data/camvid",
        images="images/train",
        classes="classes.txt",
        sizes="sizes.csv",
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="Resize", scale=(288, 224)),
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
        type="VolumetricDataset",
        data_root="data/camvid",
        images="images/val",
        masks="masks/val",
        classes="classes.txt",
        test_mode=True,
        pipeline=[
            dict(type="ReadImage"),
            dict(type="Resize", scale=(288, 224)),
            dict(type="ReadMask"),
            dict(type="PackSizeInputs"),
        ],
    ),
)
val_evaluator = dict(type="IoUMetric")
test_dataloader = val_dataloader
test_evaluator = val_evaluator
