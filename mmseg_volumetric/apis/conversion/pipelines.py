"""Converting stock data sets and pipelines, so that sizes stay true of what the model sees."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from mmengine import Config, ConfigDict

from mmseg_volumetric.apis.data import LOADERS, nodes, type_name
from mmseg_volumetric.datasets.geometry import CROPS, RESIZES
from mmseg_volumetric.errors import InputError

READERS = {"LoadImageFromFile": "ReadImage", "LoadAnnotations": "ReadMask"}
DEFAULT_SIZE = (512, 512)
# A crop of less than this part of the image is a patch, too small to hold the whole image.
PATCH = 1 / 16
JITTER = (0.8, 1.0)


def convert_pipelines(
    cfg: Config, input_size: Sequence[int] | None, keep_crop: bool
) -> Iterator[str]:
    """Give each loader a `VolumetricDataset` with no paths yet, and yield what changed."""
    loaders = {name: cfg[name] for name in LOADERS if cfg.get(name)}
    stock = _stock_pipeline(cfg.train_dataloader.dataset)
    used = [type_name(step) for step in nodes(stock) if "type" in step]
    crops = CROPS.intersection(used)
    size = tuple(input_size or _stock_size(cfg.model.data_preprocessor, stock, keep_crop))
    # With no crop or padding, the stock pipeline shows whole images already.
    refit = bool(input_size) or (not keep_crop if crops else "Pad" in used)
    dropped = {"Pad", *CROPS, *RESIZES} if refit else {"Pad"}
    yield f"Data: {type_name(cfg.train_dataloader.dataset)} became VolumetricDataset."

    for name, loader in loaders.items():
        training = name == "train_dataloader"
        steps = _rewrite(_stock_pipeline(loader.dataset), dropped)
        if refit:
            jitter = training and {"RandomResize", "RandomChoiceResize"}.intersection(used)
            fit = dict(type="ResizeToFit", size=size, **({"ratio_range": JITTER} if jitter else {}))
            # A training mask is resized with its image; a mask for scoring is not.
            readers = [index for index, step in enumerate(steps) if step.type in READERS.values()]
            steps.insert(max(readers if training else readers[:1], default=0) + 1, ConfigDict(fit))
        loader.dataset = dict(type="VolumetricDataset", pipeline=steps, test_mode=not training)
        # MMSeg's inference functions read `test_pipeline`.
        cfg["train_pipeline" if training else "test_pipeline"] = steps
    if "tta_pipeline" in cfg and "test_dataloader" in loaders:
        cfg.tta_pipeline = _flips(cfg.test_pipeline) if refit else _rewrite(cfg.tta_pipeline, set())

    preprocessor = cfg.model.data_preprocessor
    if refit or not (preprocessor.get("size") or preprocessor.get("size_divisor")):
        preprocessor.update(size=size, size_divisor=None)
    if refit:
        replaced = ", ".join(name for name in dict.fromkeys(used) if name in dropped)
        yield (
            f"Pipeline: whole images are resized to fit {size[0]}x{size[1]} and padded, in "
            f"training and testing{f', in place of {replaced}' if replaced else ''}."
        )
        yield from _predict_at(cfg.model, size)
    elif crops:
        yield (
            f"Pipeline: kept {', '.join(sorted(crops))}. Any size bounds widen by what it cuts "
            "off, and a small crop leaves them almost no signal."
        )


def _stock_pipeline(dataset: ConfigDict) -> list[ConfigDict]:
    """The pipeline, also of a repeated or concatenated data set."""
    for node in nodes(dataset):
        if node.get("pipeline"):
            return node["pipeline"]
    raise InputError(f"The config's {type_name(dataset)} has no pipeline to convert.")


def _stock_size(preprocessor: ConfigDict, steps: list[ConfigDict], cropped: bool) -> Sequence[int]:
    """The height and width of the stock config's batches."""
    crop = next((node["crop_size"] for node in nodes(steps) if "crop_size" in node), DEFAULT_SIZE)
    size = preprocessor.get("size") or ((crop, crop) if isinstance(crop, int) else crop)
    scale = next((node["scale"] for node in nodes(steps) if node.get("ratio_range")), size)
    patch = math.prod(size) < min(PATCH * math.prod(scale), math.prod(DEFAULT_SIZE))
    return DEFAULT_SIZE if patch and not cropped else size


def _rewrite(steps: Any, dropped: set[str]) -> Any:
    """Swap in the plugin's readers and packer, and remove `dropped`, at any depth."""
    if isinstance(steps, list | tuple):
        return [_rewrite(step, dropped) for step in steps if type_name(step) not in dropped]
    step, name = ConfigDict(steps), type_name(steps)
    if name in READERS:
        return ConfigDict(type=READERS[name])
    if name == "PackSegInputs":
        step.type = "PackSizeInputs"
    elif inner := step.get("transforms"):
        step.transforms = _rewrite([inner] if isinstance(inner, dict) else inner, dropped)
    return step


def _flips(steps: list[ConfigDict]) -> list[dict]:
    """Test-time augmentation at the one scale that the model was trained at."""
    last = [step for step in steps if step.type in ("ReadMask", "PackSizeInputs")]
    flips = [dict(type="RandomFlip", prob=prob) for prob in (0.0, 1.0)]
    views = dict(type="TestTimeAug", transforms=[flips, *([step] for step in last)])
    return [*(step for step in steps if step not in last), views]


def _predict_at(model: ConfigDict, size: tuple[int, ...]) -> Iterator[str]:
    model.data_preprocessor.test_cfg = dict(size=size)
    model.test_cfg = ConfigDict(model.get("test_cfg") or {}, mode="whole")
    for key in ("crop_size", "stride"):
        model.test_cfg.pop(key, None)
    if type_name(model.decode_head) == "MaskFormerHead":
        # In "whole" mode it would squeeze the padding into the image.
        model.test_cfg.update(mode="slide", crop_size=size, stride=size)
    if type_name(model.backbone) in ("BEiT", "MAE") and model.backbone.get("img_size") != size:
        model.backbone.img_size = size
        yield f"Backbone: img_size became {size}, since its position tables have one size."
