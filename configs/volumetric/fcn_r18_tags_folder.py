# The baseline: it uses only which classes the table says are present.
_base_ = "fcn_r18_qvl_folder.py"
model = dict(size_losses=[dict(type="TagLoss"), dict(type="NegativeLoss", loss_weight=0.1)])
