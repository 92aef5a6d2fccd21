_base_ = ["../_base_/sizes.py", "mmseg::unet/unet-s5-d16_fcn_4xb4-160k_cityscapes-512x1024.py"]
model = dict(_base_.size_model)
model.update(decode_head=dict(num_classes=11), auxiliary_head=dict(num_classes=11))
optim_wrapper = _base_.size_optimiser
optim_wrapper.paramwise_cfg.custom_keys.backbone.lr_mult = 0.1  # It is not pretrained.
train_dataloader = dict(dataset=_base_.size_train_set)
val_dataloader = test_dataloader = dict(dataset=_base_.size_val_set)
train_cfg, default_hooks = _base_.resumable
