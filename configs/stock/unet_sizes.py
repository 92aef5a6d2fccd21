_base_ = ["../_base_/sizes.py", "mmseg::unet/unet-s5-d16_fcn_4xb4-160k_cityscapes-512x1024.py"]
head = dict(num_classes=11)
model = dict(_base_.size_model, decode_head=head, auxiliary_head=head)
train_dataloader = dict(dataset=_base_.size_train_set)
val_dataloader = test_dataloader = dict(dataset=_base_.size_val_set)
train_cfg, default_hooks = _base_.resumable
