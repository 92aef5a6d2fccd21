# Sized for a CPU: a frozen ResNet-18 at output stride 16, under a narrow head.
# The head sees each position alone. With image pooling and few images, it would meet the sizes
# by recognising the image instead of finding its regions.
_base_ = "deeplabv3_r50.py"
model = dict(
    channels_last=True,
    backbone=dict(
        depth=18,
        strides=(1, 2, 2, 1),
        dilations=(1, 1, 1, 2),
        frozen_stages=4,
        init_cfg=dict(checkpoint="hf://timm/resnet18.tv_in1k"),
    ),
    decode_head=dict(
        _delete_=True,
        type="FCNHead",
        in_channels=(256, 512),
        in_index=(2, 3),
        input_transform="resize_concat",
        channels=64,
        kernel_size=1,
        num_convs=1,
        concat_input=False,
        num_classes=21,
        norm_cfg=dict(type="SyncBN"),
    ),
    auxiliary_head=None,
)
