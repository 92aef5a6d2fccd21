_base_ = "fcn_r18_qvl_folder.py"
model = dict(
    size_losses=[
        dict(type="OutsideQuadraticVolumeLoss"),
        dict(type="NegativeLoss", loss_weight=0.1),
    ]
)
