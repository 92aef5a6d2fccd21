# Full supervision, for comparison.
_base_ = "fcn_r18_qvl_voc.py"
model = dict(size_losses=[])
train_dataloader = dict(dataset=dict(sizes=None, masks="SegmentationClass"))
