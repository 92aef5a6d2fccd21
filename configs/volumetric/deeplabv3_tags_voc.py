# The baseline: it uses only which classes the table says are present.
_base_ = "deeplabv3_qvl_voc.py"
model = dict(
    size_losses=[dict(type="TagLoss", background=True), dict(type="NegativeLoss", loss_weight=0.1)]
)
