# Box-to-Tag as published, on VOC 2012 with SBD's list of 10,582 training images: the overlap-void
# rule, and then the fine-tune on the 1,464 true masks. The batch size is for a single process.
_base_ = [
    "../../_base_/models/deeplabv3_r50.py",
    "../../_base_/schedules/adamw_20k.py",
    "../../_base_/runtime.py",
    "_voc_boxes.py",
]
model = dict(
    data_preprocessor=dict(size=(513, 513), size_divisor=None),
    backbone=dict(
        depth=101,
        strides=(1, 2, 2, 1),
        dilations=(1, 1, 1, 2),
        init_cfg=dict(checkpoint="hf://timm/resnet101.tv_in1k"),
    ),
    decode_head=dict(
        channels=256,
        dilations=(1, 6, 12, 18),
        loss_decode=dict(type="CrossEntropyLoss", avg_non_ignore=True),
    ),
    auxiliary_head=None,
)

train_dataloader = dict(
    batch_size=12,
    num_workers=4,
    dataset=dict(
        data_root="data/VOCdevkit/VOC2012",
        ids="ImageSets/Segmentation/trainaug.txt",
        pipeline=[
            dict(type="ReadImage"),
            dict(type="ReadMask"),
            dict(type="RandomResize", scale=(2052, 513), ratio_range=(0.5, 2.0), keep_ratio=True),
            dict(type="RandomCrop", crop_size=(513, 513)),
            dict(type="RandomFlip", prob=0.5),
            dict(type="PackSizeInputs"),
        ],
    ),
)
val_dataloader = dict(
    _base_.val_dataloader,
    num_workers=2,
    dataset=dict(
        _base_.val_dataloader.dataset,
        data_root="data/VOCdevkit/VOC2012",
        pipeline=[
            dict(type="ReadImage"),
            dict(type="Resize", scale=(2052, 513), keep_ratio=True),
            dict(type="ReadMask"),
            dict(type="PackSizeInputs"),
        ],
    ),
)
test_dataloader = val_dataloader

# The supplement names no optimiser. This is that of Tang et al., whose other settings it takes.
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="SGD", lr=0.007, momentum=0.9, weight_decay=5e-4),
    paramwise_cfg=dict(custom_keys=dict(_delete_=True, decode_head=dict(lr_mult=10))),
)
train_cfg = dict(max_iters=200 * 10582 // 12, val_interval=10000)

stages = [
    dict(
        type="EncodeCropsStage",
        encoder=dict(type="HubMobileNetV2", out_indices=(0, 1, 2, 4, 6)),
        layout=dict(size=128, margin=10, grid=128),
    ),
    dict(
        type="BoxNetsStage",
        decoder=dict(type="BoxUNetDecoder"),
        loss=dict(type="RegularisedBoxLoss", tight=True, negatives=True),
        steps=3000,  # 65 epochs of the average class.
    ),
    dict(type="ScoreBoxesStage", name="nets_score"),
    dict(type="BoxMasksStage", name="void_masks", rule="overlap-void"),
    dict(type="ScoreMasksStage", name="void_score", source="void_masks"),
    dict(type="BoxSegmenterStage", name="void", masks="void_masks"),
    dict(
        type="FineTuneStage",
        name="fine_tune",
        start_from="void",
        options=dict(
            train_cfg=dict(max_iters=30 * 1464 // 12),
            optim_wrapper=dict(optimizer=dict(lr=0.001), paramwise_cfg=None),
            param_scheduler=None,
        ),
    ),
]
