"""Boxes as size labels over regions."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from mmseg_volumetric.functional.affinity import ColourGraph, resize, snap_to_edges
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.functional.size_divergence import entry_divergence

EDGE_DISTANCES, EDGE_WEIGHT = (1, 2, 4), 4


class Boxes(NamedTuple):
    """One image's boxes.

    Attributes:
        classes: Each box's class index, as (boxes,).
        edges: Top and left, then bottom and right, as shares of the image's sides: (boxes, 2, 2).
        crowd: True for a box around a group, which may have gaps.
        confined: For each class, whether it is absent outside its boxes.
    """

    classes: Tensor
    edges: Tensor
    crowd: Tensor
    confined: Tensor

    def transposed(self) -> "Boxes":
        return self._replace(edges=self.edges.flip(2))


class BoxRegions:
    """A batch's boxes on the grid of a prediction. Each loss is a mean over the batch.

    Args:
        boxes: Each image's boxes, or None for an image without such labels.
    """

    def __init__(self, prediction: Prediction, boxes: Sequence[Boxes | None]) -> None:
        self.prediction = prediction
        probabilities, area = prediction.probabilities, prediction.area[:, 0]
        rows = [row for row, own in enumerate(boxes) if own is not None]
        given = [own for own in boxes if own is not None]
        classes, edges, self.crowd = (torch.cat([own[i] for own in given]) for i in range(3))
        self.images = torch.cat(
            [torch.full_like(own.classes, row) for row, own in zip(rows, given, strict=True)]
        )
        sides = torch.stack([area[:, :, 0].sum(1), area[:, 0].sum(1)], 1)
        edges = edges * sides[self.images, None]
        self.rows, self.columns = (_cover(edges[..., i], area.shape[1 + i]) for i in range(2))
        self.inside = self.rows[:, :, None] * self.columns[:, None]
        maps = self.images * probabilities.shape[1] + classes
        self.claims = probabilities.flatten(0, 1).index_select(0, maps)
        drawn = torch.zeros_like(probabilities).flatten(0, 1).index_add_(0, maps, self.inside)
        self.drawn = drawn.clamp_(max=1).view_as(probabilities)
        free = torch.ones_like(probabilities[:, :, 0, 0])
        free[rows] = (~torch.stack([own.confined for own in given])).to(free)
        self.allowed = self.drawn.maximum(free[..., None, None])
        self.boxed_rows = rows
        # Weights by area would overlook small objects, and equal ones would overrate them.
        shares = self.inside.sum((1, 2)) / area.sum((1, 2))[self.images]
        self.weights = shares**0.25 / len(boxes)

    def absence_loss(self) -> Tensor:
        """The cross-entropy of "one of the classes that may be here", at each place."""
        possible = (self.prediction.probabilities * self.allowed).sum(1, keepdim=True)
        return self.prediction.mean(-possible.clamp(min=1e-6).log()).mean()

    def fill_loss(self, least: float) -> Tensor:
        """The divergence of each box's fill from the interval between `least` and 1."""
        fill = (self.claims * self.inside).sum((1, 2)) / self.inside.sum((1, 2))
        return (self.weights * entry_divergence(fill, fill.detach().clamp(min=least))).sum()

    def tightness_loss(self) -> Tensor:
        """The cross-entropy of "the object is here" at the best place of each row and column."""
        claims = self.claims * (self.inside > 0)
        costs = [
            (-(claims.amax(axis) + 1e-4).log() * lines).sum(1) / lines.sum(1)
            for axis, lines in ((2, self.rows), (1, self.columns))
        ]
        return (self.weights * ~self.crowd * (costs[0] + costs[1]) / 2).sum()

    def self_training_loss(self, bias: float) -> Tensor:
        """The cross-entropy inside the boxes, against the prediction as boxes and edges mend it.

        Args:
            bias: What a box adds to its class's logit. At 0 objects shrink; near 2 they fill it.
        """
        prediction, rows = self.prediction, self.boxed_rows
        assert prediction.images is not None
        with torch.no_grad():
            logits = prediction.logits + bias * (self.drawn > 0) + (self.allowed + 1e-9).log()
            # Only the few classes that an image allows are worth refining.
            possible = self.allowed[rows].amax((2, 3))
            kept = possible.topk(int(possible.count_nonzero(1).max())).indices[..., None, None]
            images = resize(prediction.images[rows], logits.shape[2:])
            graph = ColourGraph(images, EDGE_DISTANCES, prediction.area[rows])
            refined = snap_to_edges(logits[rows].take_along_dim(kept, 1), graph, EDGE_WEIGHT, 3)
            guess = torch.zeros_like(logits[:, :1], dtype=torch.long)
            guess[rows] = kept.take_along_dim(refined.max(1, keepdim=True).indices, 1)
        costs = -(prediction.probabilities.gather(1, guess) + 1e-9).log()
        return prediction.mean(costs * (self.drawn.amax(1, keepdim=True) > 0)).mean()


def _cover(spans: Tensor, cells: int) -> Tensor:
    """The part of each cell that lies in each span (start, end), as (spans, cells)."""
    starts = torch.arange(cells, device=spans.device)
    return (spans[:, 1:].minimum(starts + 1) - spans[:, :1].maximum(starts)).clamp(min=0)
