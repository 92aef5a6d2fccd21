_base_ = [
    "../_base_/models/fcn_r18.py",
    "../_base_/datasets/folder_small.py",
    "../_base_/schedules/adamw_800.py",
    "../_base_/runtime.py",
]
model = dict(
    size_losses=[
        dict(type="QuadraticVolumeLoss", target="midpoint"),
        dict(type="NegativeLoss", loss_weight=0.1),
    ],
    decode_head=dict(num_classes=11),
)
