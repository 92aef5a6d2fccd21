# The model that `fit` tries on photographs: a frozen backbone, whose features are computed once.
_base_ = ["../models/dinov2_detail.py", "../runtime.py"]
model = dict(
    neck=dict(projection=(768, 256)),
    decode_head=dict(in_channels=256, dropout_ratio=0.25),
    size_losses=[
        dict(type="SizeDivergenceLoss"),
        dict(type="ColourSmoothnessLoss"),
        dict(type="CompactnessLoss"),
    ],
)

# The trial leaves some rows out. If it wins, the final stage goes on from it with all rows.
steps = dict(trial=800, final=600)
# The further trials for a table with many wrong sizes. With 0, it is taken as it stands.
retrials = 2
batch_size = 8
optimizer = dict(type="AdamW", lr=0.005, weight_decay=0.7, fused=True)
schedulers = [
    dict(type="LinearLR", start_factor=0.05, end=40, by_epoch=False),
    dict(type="CosineAnnealingLR", eta_min=0, by_epoch=False),
]

test_cfg = dict(type="TestLoop")
test_evaluator = dict(type="IoUMetric")
test_dataloader = dict(
    batch_size=1,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        type="VolumetricDataset",
        images="images",
        masks="masks",
        test_mode=True,
        pipeline=[
            dict(type="ReadScaledImage", resolution=420, multiple=14),
            dict(type="ReadMask"),
            dict(type="PackSizeInputs"),
        ],
    ),
)
