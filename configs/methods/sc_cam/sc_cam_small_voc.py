# SC-CAM for a CPU and VOC 2007: two rounds of three clusters, and CAMs at one size.
_base_ = "../_cam_classifier_small.py"
# Sub-categories can only change the CAMs through a layer that both tasks train.
model = dict(
    decode_head=dict(hidden_layer=True, channels=128, norm_cfg=dict(type="SyncBN"), dropout_ratio=0)
)
optim_wrapper = dict(
    optimizer=dict(lr=0.03),
    paramwise_cfg=dict(_delete_=True, custom_keys=dict(hidden=dict(lr_mult=0.3))),
)
train_cfg = dict(max_iters=200)

# The size of training, whose features are in the cache.
resize = dict(type="Resize", scale=(256, 224))
stages = [
    dict(type="ClassifierStage", name="round_0"),
    dict(type="SubCategoryStage", name="round_1", classifier="round_0", resize=resize, clusters=3),
    dict(type="SubCategoryStage", name="round_2", classifier="round_1", resize=resize, clusters=3),
    dict(
        type="CamMaskStage", name="pseudo", classifier="round_2", resizes=[resize], background=0.4
    ),
    dict(type="ScoreMasksStage", name="score", source="pseudo"),
]
del resize
