"""The classifier's second task, and the labels for it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from mmcv.transforms import BaseTransform
from mmseg.registry import MODELS, TRANSFORMS
from mmseg.structures import SegDataSample
from torch import Tensor, nn

from mmseg_volumetric.files import StrPath
from mmseg_volumetric.methods.cams.classifier import CamHead, multi_label_loss, object_tags


@MODELS.register_module()
class SubCategoryHead(CamHead):
    """A `CamHead` that also tells `clusters` sub-categories of each class apart."""

    def __init__(self, clusters: int, sub_weight: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.clusters, self.sub_weight = clusters, sub_weight
        self.conv_sub = nn.Conv2d(self.channels, (self.num_classes - 1) * clusters, 1, bias=False)

    def tag_losses(self, pooled: Tensor, samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        _, known = object_tags(samples, self.num_classes, pooled.device)
        known = known.repeat_interleave(self.clusters, 1)
        members = torch.zeros_like(known)
        for row, sample in zip(members, samples, strict=True):
            row[sample.sub_categories] = True
        loss = self.sub_weight * multi_label_loss(self.conv_sub(pooled), members, known)
        return super().tag_losses(pooled, samples) | {"loss_sub": loss}


@TRANSFORMS.register_module()
class AddSubCategories(BaseTransform):
    """Gives a packed sample the `sub_categories` that a JSON file lists for its image's path."""

    keeps_sizes = True

    def __init__(self, file: StrPath) -> None:
        self.listed = json.loads(Path(file).read_bytes())

    def transform(self, results: dict) -> dict:
        sample = results["data_samples"]
        sample.sub_categories = torch.tensor(self.listed[sample.img_path], dtype=torch.long)
        return results
