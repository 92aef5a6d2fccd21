_base_ = "single_stage_voc.py"
model = dict(
    size_losses=[
        dict(type="OutsideQuadraticVolumeLoss", loss_weight=1),
        dict(type="NegativeLoss", loss_weight=0.1),
    ]
)
