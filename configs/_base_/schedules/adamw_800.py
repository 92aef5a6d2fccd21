# For a small head on a frozen backbone.
_base_ = "adamw_20k.py"
optim_wrapper = dict(optimizer=dict(lr=0.01), paramwise_cfg=None)
train_cfg = dict(max_iters=800, val_interval=400)
default_hooks = dict(checkpoint=dict(interval=400))
