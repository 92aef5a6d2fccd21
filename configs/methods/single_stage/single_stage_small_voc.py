# Single-Stage for a CPU and VOC 2007: a narrow head of 1x1 convolutions trains, at stride 16.
_base_ = [
    "../_small_backbone.py",
    "../../_base_/datasets/voc_small.py",
    "../../_base_/schedules/adamw_800.py",
    "../../_base_/runtime.py",
]
stages = [dict(type="ClassifierStage")]
model = dict(
    type="SingleStage",
    host_losses=[
        dict(type="TagLoss", background=True),
        dict(type="PAMRMaskLoss", start=0.5, dilations=(1, 2), steps=2, upsample=False),
    ],
    size_losses=[],
    data_preprocessor=dict(_base_.imagenet_input, size_divisor=16),
    decode_head=dict(
        type="SingleStageHead",
        in_channels=(1024, 2048),
        in_index=(2, 3),
        channels=128,
        skip_channels=8,
        dilations=(1,),
        kernel_size=1,
        dropout_ratio=0.3,
        dropout_ratios=(0, 0, 0),
        num_classes=21,
        norm_cfg=dict(type="SyncBN"),
    ),
    # This model's objects are too large already, and cubing the background would enlarge them.
    test_cfg=dict(mode="whole", scales=(1,), flip=False, min_score=0.1, background_power=1),
)
optim_wrapper = dict(
    optimizer=dict(lr=0.001),
    paramwise_cfg=dict(_delete_=True, custom_keys=dict(conv_seg=dict(lr_mult=10))),
)
train_cfg = dict(max_iters=350, val_interval=1000)
default_hooks = dict(checkpoint=dict(save_best=None))
