# The default recipe with the backbone trained too. It needs a GPU.
_base_ = [
    "../_base_/models/dinov2_detail.py",
    "../_base_/datasets/voc.py",
    "../_base_/schedules/adamw_20k.py",
    "../_base_/runtime.py",
]
model = dict(backbone=dict(frozen=False))
train_dataloader = dict(batch_size=8)
# Sizes are a weak signal, and large steps would let the backbone learn them by heart.
optim_wrapper = dict(
    optimizer=dict(lr=0.001, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.005))),
)
train_cfg = dict(max_iters=10000, val_interval=1000)
