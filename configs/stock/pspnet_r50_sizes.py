_base_ = ["../_base_/sizes.py", "mmseg::pspnet/pspnet_r50b-d8_4xb2-80k_cityscapes-512x1024.py"]
model = dict(_base_.size_model, pretrained=_base_.resnet50)
model.update(decode_head=dict(num_classes=11), auxiliary_head=dict(num_classes=11))
optim_wrapper = _base_.size_optimiser
train_dataloader = dict(dataset=_base_.size_train_set)
val_dataloader = test_dataloader = dict(dataset=_base_.size_val_set)
train_cfg, default_hooks = _base_.resumable
