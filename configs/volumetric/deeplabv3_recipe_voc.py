# The default recipe's losses on DeepLabV3 with ResNet-50.
_base_ = "deeplabv3_qvl_voc.py"
model = dict(size_losses=[dict(type="SizeDivergenceLoss"), dict(type="ColourSmoothnessLoss")])
