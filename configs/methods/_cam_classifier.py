# The tag classifier that SC-CAM and BES start from, for VOC 2012 + SBD.
_base_ = ["../_base_/datasets/voc.py", "../_base_/schedules/adamw_20k.py", "../_base_/runtime.py"]
model = dict(
    type="CamClassifier",
    size_losses=[],
    data_preprocessor=dict(_base_.imagenet_input, size_divisor=16),
    backbone=dict(
        type="ResNet",
        depth=50,
        norm_eval=True,
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet50.tv_in1k"),
    ),
    decode_head=dict(
        type="CamHead", in_channels=2048, channels=2048, num_classes=21, background_logit=4.0
    ),
    test_cfg=dict(mode="whole"),
)
# The published optimisers take their weight decay as the momentum, which leaves next to none.
optim_wrapper = dict(
    _delete_=True,
    type="OptimWrapper",
    optimizer=dict(type="SGD", momentum=0),
    paramwise_cfg=dict(custom_keys=dict(decode_head=dict(lr_mult=10))),
)
train_dataloader = dict(batch_size=16)
default_hooks = dict(checkpoint=dict(save_best=None))
