batch_size = 8
custom_hooks = [
    dict(type='SetupHook'),
]
custom_imports = dict(imports=[
    'mmseg_volumetric.plugin',
])
default_scope = 'mmseg'
env_cfg = dict(
    cudnn_benchmark=True,
    dist_cfg=dict(backend='nccl'),
    mp_cfg=dict(mp_start_method='fork', opencv_num_threads=0))
log_processor = dict(by_epoch=False)
model = dict(
    backbone=dict(type='ImageOnly'),
    data_preprocessor=dict(
        bgr_to_rgb=True,
        mean=[
            123.675,
            116.28,
            103.53,
        ],
        size_divisor=14,
        std=[
            58.395,
            57.12,
            57.375,
        ],
        type='DetailPreProcessor'),
    decode_head=dict(
        in_channels=0,
        loss_decode=dict(avg_non_ignore=True, type='CrossEntropyLoss'),
        num_classes=3,
        type='DetailHead'),
    neck=dict(
        projection=None,
        test_stride=1,
        train_points=3000,
        train_stride=1,
        type='DetailNeck'),
    size_losses=[],
    test_cfg=dict(distances=(
        1,
        2,
        3,
    ), edge_weight=5),
    type='DetailSegmentor')
optimizer = dict(fused=True, lr=0.02, type='AdamW', weight_decay=0)
randomness = dict(seed=0)
schedulers = [
    dict(by_epoch=False, end=40, start_factor=0.05, type='LinearLR'),
    dict(by_epoch=False, eta_min=0, type='CosineAnnealingLR'),
]
steps = dict(final=30, trial=30)
test_cfg = dict(type='TestLoop')
test_dataloader = dict(
    batch_size=1,
    dataset=dict(
        images='images',
        masks='masks',
        pipeline=[
            dict(enlarge=False, resolution=1024, type='ReadScaledImage'),
            dict(type='ReadMask'),
            dict(type='PackSizeInputs'),
        ],
        test_mode=True,
        type='VolumetricDataset'),
    sampler=dict(shuffle=False, type='DefaultSampler'))
test_evaluator = dict(type='IoUMetric')
tta_model = dict(type='SegTTAModel')
visualizer = dict(
    type='SegLocalVisualizer', vis_backends=[
        dict(type='LocalVisBackend'),
    ])
