# The thesis's losses on DeepLabV3 with ResNet-50, for VOC 2012 + SBD or VOC 2007.
_base_ = [
    "../_base_/models/deeplabv3_r50.py",
    "../_base_/datasets/voc.py",
    "../_base_/schedules/adamw_20k.py",
    "../_base_/runtime.py",
]
model = dict(
    size_losses=[dict(type="QuadraticVolumeLoss"), dict(type="NegativeLoss", loss_weight=0.1)]
)
