_base_ = "deeplabv3_qvl_voc.py"
model = dict(
    size_losses=[
        dict(type="OutsideQuadraticVolumeLoss"),
        dict(type="NegativeLoss", loss_weight=0.1),
    ]
)
