# Single-Stage for VOC 2012 + SBD, with a ResNet-50 in place of the published WideResNet-38.
_base_ = [
    "../../_base_/datasets/voc.py",
    "../../_base_/schedules/adamw_20k.py",
    "../../_base_/runtime.py",
]
stages = [dict(type="ClassifierStage")]
model = dict(
    type="SingleStage",
    # The mask loss starts after 5 of the 25 epochs.
    host_losses=[dict(type="TagLoss", background=True), dict(type="PAMRMaskLoss", start=0.2)],
    size_losses=[],
    data_preprocessor=dict(_base_.imagenet_input, size=(321, 321)),
    backbone=dict(
        type="ResNet",
        depth=50,
        strides=(1, 2, 1, 1),
        dilations=(1, 1, 2, 4),
        contract_dilation=True,
        frozen_stages=1,
        norm_cfg=dict(type="BN", requires_grad=False),
        norm_eval=True,
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet50.tv_in1k"),
    ),
    decode_head=dict(
        type="SingleStageHead",
        in_channels=(256, 2048),
        in_index=(0, 3),
        channels=256,
        num_classes=21,
        norm_cfg=dict(type="SyncBN"),
    ),
    test_cfg=dict(
        mode="whole", scales=(0.5, 1, 1.5, 2), flip=True, min_score=0.1, background_power=3
    ),
)
# The published crop keeps 90% or more of an image. Any crop falsifies sizes, so this keeps all.
train_dataloader = dict(
    batch_size=16,
    dataset=dict(
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="Resize", scale=(321, 321)),
            dict(type="RandomFlip", prob=0.5),
            dict(type="PhotoMetricDistortion"),
            dict(type="PackSizeInputs"),
        ]
    ),
)
# The model makes its own scales, from the image as it is.
val_dataloader = dict(
    dataset=dict(
        pipeline=[dict(type="ReadImage"), dict(type="ReadMask"), dict(type="PackSizeInputs")]
    )
)
test_dataloader = val_dataloader
optim_wrapper = dict(
    _delete_=True,
    type="OptimWrapper",
    optimizer=dict(type="SGD", lr=0.01, momentum=0.9, weight_decay=5e-4),
    paramwise_cfg=dict(bias_lr_mult=2, custom_keys=dict(backbone=dict(lr_mult=0.1))),
)
param_scheduler = []
train_cfg = dict(max_iters=25 * (10582 // 16))
default_hooks = dict(checkpoint=dict(save_best=None))
