"""Pointing a config at the user's data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mmengine import Config, ConfigDict
from mmseg.registry import DATASETS

from mmseg_volumetric.apis.configs import Text, config_path
from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.sizes import ReadOptions

LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")


@dataclass(frozen=True)
class Data:
    """Paths that override a config's data set. With `images`, nothing of the old one is kept.

    The attributes are those of `VolumetricDataset` and, for boxes, of `BoxDataset`.
    """

    images: StrPath | None = None
    sizes: StrPath | None = None
    masks: StrPath | None = None
    ids: StrPath | None = None
    table_options: ReadOptions = field(default_factory=ReadOptions)
    mask_options: Mapping[str, Any] = field(default_factory=dict)
    boxes: StrPath | None = None
    box_options: Mapping[str, bool] = field(default_factory=dict)

    @property
    def paths(self) -> dict[str, Text]:
        paths = {name: getattr(self, name) for name in ("images", "sizes", "masks", "ids", "boxes")}
        return {name: config_path(path) for name, path in paths.items() if path}


def set_data_root(cfg: Config, root: StrPath) -> None:
    for name in LOADERS:
        if cfg.get(name):
            cfg[name].dataset.data_root = config_path(root)


def set_data(loader: ConfigDict, data: Data) -> None:
    """Apply `data` to a data loader's config. The pipeline stays."""
    _check_boxes(loader.dataset, data)
    if data.images:
        kept = {
            key: loader.dataset[key] for key in ("pipeline", "test_mode") if key in loader.dataset
        }
        kind = "BoxDataset" if data.boxes else "VolumetricDataset"
        loader.dataset = ConfigDict(type=kind, **kept)
    dataset = loader.dataset
    if not is_volumetric(dataset):
        if data.paths:
            raise InputError(f"The config's {dataset.type} reads no size table. Pass --images too.")
        return
    dataset.update(data.paths)
    table_options = data.table_options.to_dict()
    if classes := table_options.pop("classes", None):
        dataset.classes = [Text(name) for name in classes]
    groups = dict(
        table_options=table_options, mask_options=data.mask_options, box_options=data.box_options
    )
    for key, options in groups.items():
        for name, value in options.items():
            if value:
                value = Text(value) if isinstance(value, str) else value
                dataset.setdefault(key, ConfigDict())[name] = value


def _check_boxes(dataset: ConfigDict, data: Data) -> None:
    if dataset.get("boxes"):
        if data.images and not data.boxes:
            raise InputError("This config trains from boxes. With --images, pass --boxes too.")
    elif data.boxes or any(data.box_options.values()):
        raise InputError(
            "--boxes, --skip-unknown and --skip-bad need a config that trains from boxes, such as "
            "box_to_tag_small_voc."
        )


def is_volumetric(dataset: ConfigDict) -> bool:
    kind = DATASETS.get(dataset.type) if isinstance(dataset.type, str) else dataset.type
    return isinstance(kind, type) and issubclass(kind, VolumetricDataset)


def metrics_for(dataset: ConfigDict) -> list[dict]:
    """The metrics that a data set's labels allow."""
    kinds = {"masks": "IoUMetric", "sizes": "SizeErrorMetric"}
    return [dict(type=kind) for label, kind in kinds.items() if dataset.get(label)]


def dataset_classes(dataset: ConfigDict) -> Sequence[str]:
    return DATASETS.build({**dataset, "lazy_init": True}).metainfo["classes"]


def share_classes(cfg: Config, classes: Sequence[str]) -> None:
    """Give the training classes to the validation and test sets that name none."""
    for loader in filter(None, map(cfg.get, LOADERS[1:])):
        if is_volumetric(loader.dataset):
            loader.dataset.setdefault("classes", [Text(name) for name in classes])


def set_class_count(cfg: Config, count: int, options: Mapping[str, Any] | None) -> list[str]:
    """Resize every head, unless the user set a count in `options`, and return what changed."""
    if any(key.endswith("num_classes") for key in options or {}):
        return []
    changes = []
    for head in nodes([cfg.model.get("decode_head"), cfg.model.get("auxiliary_head")]):
        # An STDCHead's two classes are boundary and interior.
        if head.get("num_classes", count) != count and type_name(head) != "STDCHead":
            changes += [f"Classes: num_classes={head['num_classes']} became {count} in the heads."]
            changes += _resize_head(head, count)
    return list(dict.fromkeys(changes))


def _resize_head(head: dict, count: int) -> Iterator[str]:
    queries = "num_queries" in head
    outputs = head.get("out_channels") or head["num_classes"]
    if outputs == 1 and count == 2:
        head["out_channels"] = 1
    elif outputs in (1, head["num_classes"]):  # K-Net and query heads give a feature width there.
        head.pop("out_channels", None)
    head["num_classes"] = count
    for loss in nodes(head):
        if (weights := loss.get("class_weight")) is None:
            continue
        # A query head's last weight is that of "no object".
        loss["class_weight"] = [1.0] * count + [weights[-1]] if queries else None
        yield "Classes: dropped the class weights of the old data set."


def nodes(node: Any) -> Iterator[dict]:
    """Every dict in a part of a config, outermost first."""
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list | tuple):
        for inner in node:
            yield from nodes(inner)


def type_name(node: Any) -> str:
    """The class name in a config's `type`, which may be a class or have a scope; else ""."""
    kind = node.get("type", "") if isinstance(node, dict) else ""
    return str(getattr(kind, "__name__", kind)).rpartition(".")[2]
