"""Checks that the model, the data and the checkpoint fit each other."""

from collections.abc import Sequence
from typing import Any

from mmengine.dist import get_world_size
from mmseg.evaluation import IoUMetric
from mmseg.models import STDCHead
from mmseg.models.decode_heads.decode_head import BaseDecodeHead
from torch import nn
from torch.nn.modules.batchnorm import _BatchNorm

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.engine.size_metric import SizeErrorMetric
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.models import VolumetricEncoderDecoder
from mmseg_volumetric.models.head_hooks.queries import QUERY_HEADS


def class_count(model: nn.Module, classes: Sequence[str]) -> None:
    for name, head in model.named_modules():
        # An STDCHead's two classes are boundary and interior.
        counted = isinstance(head, (BaseDecodeHead, *QUERY_HEADS)) and not isinstance(
            head, STDCHead
        )
        if counted and head.num_classes != len(classes):
            raise InputError(
                f"model.{name} has num_classes={head.num_classes}, but the data has "
                f"{len(classes)} classes ({', '.join(classes)}). Set num_classes={len(classes)}."
            )


def same_classes(theirs: Sequence[str] | None, owner: str, ours: Sequence[str]) -> None:
    if theirs is not None and list(theirs) != list(ours):
        raise InputError(
            f"The {owner} has the classes {', '.join(theirs)}, but the data has "
            f"{', '.join(ours)}. Give the same names in the same order, with --classes."
        )


def batch_size(model: nn.Module, loader: Any) -> None:
    size = loader.batch_size
    # An infinite sampler fills every batch; any other may end an epoch on a single image.
    finite = type(loader.sampler).__name__ != "InfiniteSampler" and not loader.drop_last
    if size is None or not (size == 1 or (finite and len(loader.sampler) % size == 1)):
        return
    for name, layer in model.train().named_modules():
        shared = isinstance(layer, nn.SyncBatchNorm) and get_world_size() > 1
        if isinstance(layer, _BatchNorm) and layer.training and not shared:
            cure = "batch_size to 2 or more" if size == 1 else "drop_last=True"
            raise InputError(
                f"A batch of one image cannot train BatchNorm (model.{name}). Set "
                f"train_dataloader.{cure}, or use norm_cfg=dict(type='GN', num_groups=32)."
            )


def supervision(model: nn.Module, dataset: Any) -> None:
    if not isinstance(dataset, VolumetricDataset) or dataset.mask_count == dataset.image_count:
        return
    if getattr(model, "learns_from_tags", False):
        return
    if not (isinstance(model, VolumetricEncoderDecoder) and model.supervision.losses):
        raise InputError(
            f"{dataset.image_count - dataset.mask_count} training images have sizes and no mask, "
            "but the model learns from masks only. Set model.type='VolumetricEncoderDecoder' "
            "and give it size_losses."
        )


def stem(backbone: Any) -> None:
    if getattr(backbone, "deep_stem", False) and "hf://timm/resnet" in str(backbone.init_cfg):
        raise InputError(
            f"timm's ResNet weights have a 7x7 stem, so the deep stem of {type(backbone).__name__} "
            "would stay random. Set model.backbone.type='ResNet'."
        )


def metrics_have_labels(metrics: Sequence[Any], dataset: VolumetricDataset) -> None:
    for metric in metrics:
        if isinstance(metric, IoUMetric) and not metric.format_only and not dataset.mask_count:
            raise InputError(
                "IoUMetric needs masks for the images to score. "
                "Give the data set `masks`, or score with SizeErrorMetric."
            )
        if isinstance(metric, SizeErrorMetric) and not dataset.size_count:
            raise InputError(
                "SizeErrorMetric needs a size table for the images to score. "
                "Give the data set `sizes`, or score with IoUMetric."
            )
