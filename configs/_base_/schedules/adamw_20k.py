# Size losses have far smaller gradients than cross-entropy; Adam's steps do not depend on that.
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=2e-4, weight_decay=0.01),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.1))),
)
# With no `end`, the decay follows `max_iters`.
param_scheduler = [dict(type="PolyLR", power=0.9, by_epoch=False)]
train_cfg = dict(type="ResumableTrainLoop", max_iters=20000, val_interval=2000)
val_cfg = dict(type="ValLoop")
test_cfg = dict(type="TestLoop")
default_hooks = dict(
    logger=dict(type="LoggerHook", interval=50, log_metric_by_epoch=False),
    checkpoint=dict(
        type="AtomicCheckpointHook",
        by_epoch=False,
        interval=2000,
        max_keep_ckpts=2,
        save_best="mIoU",
        rule="greater",
    ),
)
