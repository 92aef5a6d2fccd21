# SSNet-1 for a CPU and VOC 2007: the head alone trains, and it stays at stride 8.
_base_ = [
    "../_small_backbone.py",
    "../../_base_/datasets/voc_small.py",
    "../../_base_/schedules/adamw_800.py",
    "../../_base_/runtime.py",
]
stages = [dict(type="SSNetTrainStage")]
saliency_root = "data/ecssd"
model = dict(
    type="SSNet",
    # At weight 1, a few hundred steps on a frozen backbone would not learn the classes.
    host_losses=[dict(type="MeanLogitTagLoss", loss_weight=60)],
    size_losses=[],
    data_preprocessor=dict(_base_.imagenet_input, size_divisor=16),
    decode_head=dict(
        type="SSNetHead",
        in_channels=(512, 1024, 2048),
        in_index=(1, 2, 3),
        num_classes=21,
        final_upsampling=1,
        saliency_grid=1,
        dropout_ratio=0.3,
    ),
    test_cfg=dict(mode="whole"),
)
# The shallower features are smaller, so their weights must grow faster.
rates = dict(conv_fine=dict(lr_mult=2), conv_middle=dict(lr_mult=3), upsample=dict(lr_mult=0.1))
optim_wrapper = dict(optimizer=dict(lr=0.003), paramwise_cfg=dict(_delete_=True, custom_keys=rates))
train_cfg = dict(max_iters=300, val_interval=1000)
default_hooks = dict(
    checkpoint=dict(save_best=None),
    saliency=dict(
        type="SaliencyHook",
        batch_size=4,
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="Resize", scale=(256, 224)),
            dict(type="PackSizeInputs"),
        ],
    ),
)
