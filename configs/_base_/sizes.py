# Parts for a hand-written child of a stock MMSeg config; see configs/stock. List this file first.
# Bases may not share a key, so the parts have names of their own.
_base_ = "losses/recipe.py"
custom_imports = dict(imports=["mmseg_volumetric.plugin"])
custom_hooks = [dict(type="SetupHook")]
randomness = dict(seed=0)
# `custom_imports` acts too late to help MMEngine find an `mmseg::` base without pkg_resources.
__import__("mmseg_volumetric.compat")

# A `train_cfg` and `default_hooks` that survive a kill and resume at once.
resumable = dict(type="ResumableTrainLoop"), dict(checkpoint=dict(type="AtomicCheckpointHook"))
resnet50 = "hf://timm/resnet50.tv_in1k"

# Whole images are fitted into this height and width, and padded to it.
fit_size = (512, 512)
size_model = dict(
    _base_.pop("model"),
    type="VolumetricEncoderDecoder",
    data_preprocessor=dict(size=fit_size, test_cfg=dict(size=fit_size)),
    test_cfg=dict(_delete_=True, mode="whole"),
)

# Under SGD, or Adam with small steps, a head stays at the mean class shares in every pixel.
size_optimiser = dict(
    optimizer=dict(_delete_=True, type="AdamW", lr=0.01, weight_decay=0.01),
    paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.01))),
)

# A folder with classes.txt, sizes.csv, images/train, images/val and masks/val.
size_train_set = dict(
    _delete_=True,
    type="VolumetricDataset",
    data_root="data/camvid",
    images="images/train",
    classes="classes.txt",
    sizes="sizes.csv",
    pipeline=[
        dict(type="ReadImage"),
        dict(type="ReadMask"),
        dict(type="ResizeToFit", size=fit_size, ratio_range=(0.8, 1.0)),
        dict(type="RandomFlip", prob=0.5),
        dict(type="PhotoMetricDistortion"),
        dict(type="PackSizeInputs"),
    ],
)
size_val_set = dict(
    size_train_set,
    images="images/val",
    sizes=None,
    masks="masks/val",
    test_mode=True,
    pipeline=[
        dict(type="ReadImage"),
        dict(type="ResizeToFit", size=fit_size),
        dict(type="ReadMask"),
        dict(type="PackSizeInputs"),
    ],
)
