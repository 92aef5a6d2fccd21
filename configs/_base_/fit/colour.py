# The model that `fit` tries for classes that differ in colour and texture, at every pixel.
# It has no size losses: it learns the masks that named colour clusters propose.
_base_ = "dinov2.py"
model = dict(
    size_losses=[],
    backbone=dict(_delete_=True, type="ImageOnly"),
    neck=dict(projection=None, train_stride=1, train_points=3000, test_stride=1),
    decode_head=dict(in_channels=0),
    test_cfg=dict(_delete_=True, edge_weight=5, distances=(1, 2, 3)),
)
steps = dict(trial=200, final=400)
optimizer = dict(lr=0.02, weight_decay=0)
test_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="ReadScaledImage", resolution=1024, enlarge=False),
            dict(type="ReadMask"),
            dict(type="PackSizeInputs"),
        ]
    )
)
