# The default recipe's losses on the small model.
_base_ = "fcn_r18_qvl_folder.py"
model = dict(size_losses=[dict(type="SizeDivergenceLoss"), dict(type="ColourSmoothnessLoss")])
