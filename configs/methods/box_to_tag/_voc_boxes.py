# Every image of a VOC folder that has boxes, apart from the validation set.
train_dataloader = dict(
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(
        type="BoxDataset",
        images="JPEGImages",
        boxes="Annotations",
        exclude="ImageSets/Segmentation/val.txt",
        classes=[
            *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat"),
            *("chair", "cow", "diningtable", "dog", "horse", "motorbike", "person", "pottedplant"),
            *("sheep", "sofa", "train", "tvmonitor"),
        ],
    ),
)
val_dataloader = dict(
    batch_size=1,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="VolumetricVOCDataset", split="val", masks="SegmentationClass", test_mode=True
    ),
)
val_evaluator = dict(type="IoUMetric")
test_evaluator = val_evaluator
