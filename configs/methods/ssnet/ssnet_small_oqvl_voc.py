_base_ = "ssnet_small_voc.py"
model = dict(
    size_losses=[
        dict(type="OutsideQuadraticVolumeLoss", loss_weight=3),
        dict(type="NegativeLoss", loss_weight=0.1),
    ]
)
