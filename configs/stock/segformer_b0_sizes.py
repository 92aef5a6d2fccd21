_base_ = ["../_base_/sizes.py", "mmseg::segformer/segformer_mit-b0_8xb2-160k_ade20k-512x512.py"]
model = dict(_base_.size_model, decode_head=dict(num_classes=11))
train_dataloader = dict(dataset=_base_.size_train_set)
val_dataloader = test_dataloader = dict(dataset=_base_.size_val_set)
train_cfg, default_hooks = _base_.resumable
