# Box-to-Tag for a CPU, on VOC 2007. A frozen DINOv2-S serves the box nets and the segmenter.
_base_ = ["../../_base_/schedules/adamw_800.py", "../../_base_/runtime.py", "_voc_boxes.py"]
encoder = dict(type="DINOv2", name="facebook/dinov2-with-registers-small", with_images=False)
model = dict(
    type="VolumetricEncoderDecoder",
    size_losses=[],
    data_preprocessor=dict(_base_.imagenet_input, size_divisor=14),
    backbone=dict(type="CachedBackbone", backbone=encoder),
    decode_head=dict(
        type="FCNHead",
        in_channels=384,
        channels=128,
        kernel_size=1,
        num_convs=1,
        concat_input=False,
        num_classes=21,
        norm_cfg=dict(type="SyncBN"),
        loss_decode=dict(type="CrossEntropyLoss", avg_non_ignore=True),
    ),
    test_cfg=dict(mode="whole"),
)

# One size and no flip, so the backbone sees each image once.
resize = dict(type="Resize", scale=(224, 196))
read_image, read_mask, pack = (dict(type=t) for t in ("ReadImage", "ReadMask", "PackSizeInputs"))
train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    dataset=dict(
        data_root="data/VOCdevkit/VOC2007",
        pipeline=[read_image, read_mask, resize, dict(type="SegRescale", scale_factor=0.5), pack],
    ),
)
val_dataloader = dict(
    _base_.val_dataloader,
    num_workers=0,
    dataset=dict(
        _base_.val_dataloader.dataset,
        data_root="data/VOCdevkit/VOC2007",
        pipeline=[read_image, resize, read_mask, pack],
    ),
)
test_dataloader = val_dataloader
train_cfg = dict(max_iters=400)

stages = [
    dict(
        type="EncodeCropsStage",
        encoder=encoder,
        layout=dict(size=168, margin=14, grid=48),
        flip=False,
    ),
    dict(
        type="BoxNetsStage",
        decoder=dict(type="BoxLinearDecoder"),
        # On a coarser grid, an outline holds a larger share of the pairs of neighbours.
        loss=dict(type="RegularisedBoxLoss", tight=True, negatives=True, crf_weight=25),
        edge_weight=8,
        steps=100,
        batch_size=4,
        optimizer=dict(type="Adam", lr=0.01),
        min_clean=10,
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
            train_cfg=dict(max_iters=200),
            optim_wrapper=dict(optimizer=dict(lr=0.001)),
            param_scheduler=None,
        ),
    ),
]
del encoder, resize, read_image, read_mask, pack
