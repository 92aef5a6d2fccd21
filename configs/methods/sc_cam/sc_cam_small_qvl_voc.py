_base_ = "sc_cam_small_voc.py"
model = dict(
    size_losses=[
        dict(type="QuadraticVolumeLoss", loss_weight=10.0),
        dict(type="NegativeLoss", loss_weight=1.0),
    ]
)
