_base_ = ["../_base_/sizes.py", "mmseg::upernet/upernet_r50_4xb4-80k_ade20k-512x512.py"]
model = dict(_base_.size_model, pretrained=_base_.resnet50)
model.update(backbone=dict(type="ResNet"))  # These weights have no deep stem.
model.update(decode_head=dict(num_classes=11), auxiliary_head=dict(num_classes=11))
optim_wrapper = _base_.size_optimiser
train_dataloader = dict(dataset=_base_.size_train_set)
val_dataloader = test_dataloader = dict(dataset=_base_.size_val_set)
train_cfg, default_hooks = _base_.resumable
