_base_ = ["../_base_/sizes.py", "mmseg::upernet/upernet_r50_4xb4-80k_ade20k-512x512.py"]
head = dict(num_classes=11)
model = dict(_base_.size_model, decode_head=head, auxiliary_head=head)
model.update(pretrained=_base_.resnet50, backbone=dict(type="ResNet"))
train_dataloader = dict(dataset=_base_.size_train_set)
val_dataloader = test_dataloader = dict(dataset=_base_.size_val_set)
train_cfg, default_hooks = _base_.resumable
