# SC-CAM for VOC 2012 + SBD. A ResNet-50 at stride 8 stands in for the published WideResNet-38.
_base_ = "../_cam_classifier.py"
model = dict(
    backbone=dict(
        strides=(1, 2, 1, 1), dilations=(1, 1, 2, 4), contract_dilation=True, frozen_stages=1
    ),
    decode_head=dict(dropout_ratio=0.5),
)
# Whole images, since sizes describe those. sc_cam_crop_voc.py has the published crop.
train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="ResizeToFit", size=(512, 512), ratio_range=(0.5, 1.0)),
            dict(type="RandomFlip", prob=0.5),
            dict(type="PhotoMetricDistortion"),
            dict(type="PackSizeInputs"),
        ]
    )
)
optim_wrapper = dict(optimizer=dict(lr=0.01, weight_decay=5e-4))

epoch = 10582 // 16
train_cfg = dict(max_iters=15 * epoch)
# The rounds stop early in a decay of 61 epochs.
decay = [dict(type="PolyLR", power=0.9, by_epoch=False, end=61 * epoch)]
stages = [dict(type="ClassifierStage", name="round_0")]
for number, epochs in enumerate((30, 40, 50), 1):
    stages.append(
        dict(
            type="SubCategoryStage",
            name=f"round_{number}",
            classifier=f"round_{number - 1}",
            resize=dict(type="Resize", scale_factor=1.0),
            clusters=10,
            options=dict(train_cfg=dict(max_iters=epochs * epoch), param_scheduler=decay),
        )
    )
resizes = [dict(type="Resize", scale_factor=scale) for scale in (0.5, 1.0, 1.5, 2.0)]
stages += [
    dict(
        type="CamMaskStage", name="pseudo", classifier="round_3", resizes=resizes, background=0.15
    ),
    dict(type="ScoreMasksStage", name="score", source="pseudo"),
]
del epoch, decay, number, epochs, resizes
