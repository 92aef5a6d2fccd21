# The weights are those of the thesis author's code.
_base_ = "ssnet_voc.py"
model = dict(
    size_losses=[
        dict(type="OutsideQuadraticVolumeLoss", loss_weight=0.05),
        dict(type="NegativeLoss", loss_weight=0.1),
    ]
)
