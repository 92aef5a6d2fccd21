# For the small configs: a frozen ResNet-50 at output stride 16, whose features are computed once.
model = dict(
    backbone=dict(
        type="CachedBackbone",
        max_gigabytes=16,  # In float32, VOC 2007 and the saliency images fill 8.
        backbone=dict(
            type="ResNet",
            depth=50,
            strides=(1, 2, 2, 1),
            dilations=(1, 1, 1, 2),
            contract_dilation=True,
            init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet50.tv_in1k"),
        ),
    )
)
