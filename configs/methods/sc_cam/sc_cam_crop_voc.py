# With the published 224 crop: cheaper, but it leaves size losses almost no signal.
_base_ = "sc_cam_voc.py"
train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="ResizeToFit", size=(512, 512), ratio_range=(0.5, 1.0)),
            dict(type="RandomFlip", prob=0.5),
            dict(type="PhotoMetricDistortion"),
            dict(type="RandomCropWithTags", crop_size=224),
            dict(type="PackSizeInputs"),
        ]
    )
)
