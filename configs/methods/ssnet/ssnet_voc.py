# SSNet-1 for VOC 2012 + SBD, with a ResNet-50 in place of the published DenseNet-169.
_base_ = [
    "../../_base_/datasets/voc.py",
    "../../_base_/schedules/adamw_20k.py",
    "../../_base_/runtime.py",
]
stages = [
    dict(type="SSNetTrainStage"),
    dict(type="SSNetMaskStage", name="pseudo"),
    dict(type="ScoreMasksStage", name="score", source="pseudo"),
]
saliency_root = "data/ecssd"
model = dict(
    type="SSNet",
    host_losses=[dict(type="MeanLogitTagLoss")],
    saliency_form="linear",
    size_losses=[],
    data_preprocessor=dict(_base_.imagenet_input, size_divisor=16),
    backbone=dict(
        type="ResNet",
        depth=50,
        strides=(1, 2, 2, 1),
        dilations=(1, 1, 1, 2),
        norm_cfg=dict(type="SyncBN"),
        init_cfg=dict(type="Pretrained", checkpoint="hf://timm/resnet50.tv_in1k"),
    ),
    decode_head=dict(
        type="SSNetHead",
        in_channels=(512, 1024, 2048),
        in_index=(1, 2, 3),
        num_classes=21,
        dropout_ratio=0,
    ),
    test_cfg=dict(mode="whole"),
)

read = [dict(type="ReadImage"), dict(type="ReadMask")]
stretch = dict(type="Resize", scale=(256, 256))
finish = [dict(type="RandomFlip", prob=0.5), dict(type="PackSizeInputs")]
# A rotation or a crop would falsify sizes, so only the saliency images get them.
train_dataloader = dict(batch_size=8, dataset=dict(pipeline=[*read, stretch, *finish]))
val_dataloader = dict(dataset=dict(pipeline=[read[0], stretch, read[1], finish[1]]))
test_dataloader = val_dataloader
default_hooks = dict(
    checkpoint=dict(save_best=None),
    saliency=dict(
        type="SaliencyHook",
        batch_size=8,
        num_workers=4,
        pipeline=[
            *read,
            dict(type="RandomRotate", prob=1.0, degree=10),
            dict(type="Resize", scale=(284, 284)),
            dict(type="RandomCrop", crop_size=256),
            *finish,
        ],
    ),
)
del read, stretch, finish

optim_wrapper = dict(
    _delete_=True, type="OptimWrapper", optimizer=dict(type="Adam", lr=1e-4, betas=(0.95, 0.999))
)
param_scheduler = [dict(type="StepLR", step_size=2000, gamma=0.1, by_epoch=False)]
# The published run is nominally longer, but by this step its rate has fallen to 1e-9.
train_cfg = dict(max_iters=10000)
