"""The object/background nets of all classes as one model, and the crops that train them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmengine.model import BaseModel
from mmseg.registry import DATASETS, MODELS
from torch import Tensor
from torch.utils.data import Dataset

from mmseg_volumetric.functional.affinity import ColourGraph, resize, snap_to_edges
from mmseg_volumetric.functional.precision import autocast_dtype
from mmseg_volumetric.methods.box_to_tag.crops import CropLayout
from mmseg_volumetric.methods.box_to_tag.dataset import entries_of, is_clean
from mmseg_volumetric.methods.box_to_tag.decoders import Nets
from mmseg_volumetric.methods.box_to_tag.store import CropStore
from mmseg_volumetric.models.monitor import require_finite, training_progress

DRAWS = 100_000
EDGE_DISTANCES = 1, 2, 4  # In cells of the grid.


@DATASETS.register_module()
class BoxCropDataset(Dataset):
    """Each class's crops as a tagged data set of its own. An item is one draw for every net.

    It holds a positive crop of each class, and one crop that is a negative for the classes which
    have no box in it. The index seeds the draw, so a resumed run sees the same crops.

    Args:
        boxes: The config of a `BoxDataset`.
        crops: The folder of its `EncodeCropsStage`, and `layout` that stage's.
        min_side: A clean box has at least this many pixels on each side.
        min_clean: A class with fewer clean boxes trains on all its boxes.
    """

    def __init__(
        self, boxes: dict, crops: str, layout: dict, min_side: int, min_clean: int
    ) -> None:
        dataset = DATASETS.build(boxes)
        self.store, crop_layout = CropStore(crops, dataset), CropLayout(**layout)
        every: dict[int, list[tuple[str, int]]] = {}
        clean: dict[int, list[tuple[str, int]]] = {}
        self.shown: dict[tuple[str, int], set[int]] = {}
        for entry in entries_of(dataset):
            for index, box in enumerate(entry["boxes"]):
                crop, window = (entry["img_path"], index), crop_layout.window(box)
                self.shown[crop] = {one.label for one in entry["boxes"] if window.overlaps(one)}
                every.setdefault(box.label, []).append(crop)
                if is_clean(box, entry["boxes"], min_side):
                    clean.setdefault(box.label, []).append(crop)
        self.labels = sorted(every)
        self.positives = [
            clean[label] if len(clean.get(label, ())) >= max(min_clean, 1) else every[label]
            for label in self.labels
        ]
        self.metainfo = dict(classes=[dataset.classes[label] for label in self.labels])

    def __len__(self) -> int:
        return DRAWS

    def __getitem__(self, index: int) -> dict[str, Any]:
        random = np.random.default_rng(index)
        # A negative's class is drawn first, or the commonest class would be nearly the only one.
        pools = [*self.positives, self.positives[random.integers(len(self.positives))]]
        drawn = [pool[random.integers(len(pool))] for pool in pools]
        crops = []
        for crop in drawn:
            views = self.store.views(*crop)
            view = random.integers(len(views[0]))
            crops.append([level[view] for level in views])
        absent = torch.tensor([label not in self.shown[drawn[-1]] for label in self.labels])
        positives = [torch.stack(level) for level in zip(*crops[:-1], strict=True)]
        return dict(positives=positives, negative=crops[-1], absent=absent)


@MODELS.register_module()
class BoxNets(BaseModel):
    """One object/background net for each of `labels`, on encoded crops. They share no weights.

    Args:
        labels: The nets' indices among the data set's classes.
        in_channels: Of the encoder's outputs.
        decoder, loss: Configs, such as of a `BoxUNetDecoder` and a `RegularisedBoxLoss`.
        layout: The fields of `CropLayout`.
        edge_weight: Above 0, `segment` snaps its outlines to colour edges, as a decoder with no
            fine levels needs. The published nets do not.
    """

    def __init__(
        self,
        labels: Sequence[int],
        in_channels: Sequence[int],
        decoder: dict,
        loss: dict,
        layout: dict,
        edge_weight: float = 0,
    ) -> None:
        super().__init__()
        self.labels, self.layout, self.edge_weight = list(labels), CropLayout(**layout), edge_weight
        self.decoder = MODELS.build(dict(decoder, count=len(labels), in_channels=in_channels))
        self.loss = MODELS.build(loss)

    def forward(  # type: ignore[override]
        self, positives: list[Tensor], negative: list[Tensor], absent: Tensor, mode: str = "loss"
    ) -> dict[str, Tensor]:
        """The losses on a batch of a `BoxCropDataset`, as means over the nets."""
        colours, *levels = positives
        if self.loss.negatives:
            # In one pass, or BatchNorm's statistics would tell positives from negatives.
            pairs = zip(levels, negative[1:], strict=True)
            levels = [torch.cat([own, other[:, None].expand_as(own)]) for own, other in pairs]
        logits, count = self._logits(levels, slice(None)), len(colours)
        x = resize(logits[:count], colours.shape[3:]).sigmoid()
        terms = self.loss.on_positives(x, colours.float(), self.layout, training_progress())
        if self.loss.negatives:
            terms |= self.loss.on_negatives(logits[count:].sigmoid(), absent)
        losses = {f"loss_{name}": values.mean() for name, values in terms.items()}
        require_finite(torch.stack(list(losses.values())).sum(), losses)
        return losses

    @torch.no_grad()
    def segment(self, crops: Sequence[Tensor], labels: Sequence[int]) -> Tensor:
        """The logits (crops, grid, grid) of each encoded crop, under the net of its class."""
        colours, *levels = self.data_preprocessor.cast_data([maps[None] for maps in crops])
        nets = torch.tensor([self.labels.index(label) for label in labels], device=colours.device)
        logits = resize(self._logits(levels, nets), colours.shape[3:])[0]
        if not self.edge_weight:
            return logits
        both = torch.stack([torch.zeros_like(logits), logits], 1)
        both = snap_to_edges(both, ColourGraph(colours[0], EDGE_DISTANCES), self.edge_weight)
        return both[:, 1] - both[:, 0]

    def _logits(self, levels: Sequence[Tensor], nets: Nets) -> Tensor:
        dtype = autocast_dtype(levels[0].device)
        return self.decoder([maps.to(dtype) for maps in levels], nets).float()
