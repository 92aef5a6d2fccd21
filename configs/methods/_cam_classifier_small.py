# The tag classifier that SC-CAM and BES start from, for a CPU and VOC 2007. Only its head trains.
_base_ = [
    "_small_backbone.py",
    "../_base_/datasets/voc_small.py",
    "../_base_/schedules/adamw_800.py",
    "../_base_/runtime.py",
]
model = dict(
    type="CamClassifier",
    size_losses=[],
    data_preprocessor=dict(_base_.imagenet_input, size_divisor=16),
    decode_head=dict(type="CamHead", in_channels=2048, num_classes=21, background_logit=8.0),
    test_cfg=dict(mode="whole"),
)
# The pseudo masks are the result, so no time goes into validation.
train_cfg = dict(max_iters=300, val_begin=10**9)
default_hooks = dict(checkpoint=dict(save_best=None))
