# The weights are low because the host's tag loss, a mean over 20 classes, is small too.
_base_ = "single_stage_small_voc.py"
model = dict(
    size_losses=[
        dict(type="QuadraticVolumeLoss", loss_weight=0.2),
        dict(type="NegativeLoss", loss_weight=0.01),
    ]
)
