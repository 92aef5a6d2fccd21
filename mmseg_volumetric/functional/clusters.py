"""Letting colour propose the regions, and sizes name them.

Where sizes barely differ between images, a flexible model can meet them with any regions at all.
A few clusters cannot. One clustering is crude and depends on luck, so many of them vote.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.functional.filter_bank import CONTRAST, FINE, MEDIUM, RAW
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.size_divergence import entry_divergence, goal_shares

# Contrast gives the blurred edge between two classes clusters of its own, apart from a third
# class that has the colour of their blend.
VIEWS = (FINE + CONTRAST[:1], RAW + FINE + CONTRAST[:1], FINE + MEDIUM + CONTRAST[:2])
CLUSTERS_PER_CLASS = (1.5, 2, 2.5, 3, 4, 5, 6)
MAX_CLUSTERS = 32
KMEANS_POINTS = 10_000
# Hue varies less than brightness does, yet tells classes apart at least as well.
HUE_GAIN = 3.0
TOLERANCE = 0.05


@dataclass(frozen=True)
class Clustering:
    """Centres over some `channels` of the filter bank, and each one's `votes` for the classes."""

    channels: list[int]
    centres: Tensor
    votes: Tensor


@dataclass(frozen=True)
class ClusterModel:
    """Gives class logits (..., classes) for standardised filter-bank points (..., 15)."""

    clusterings: list[Clustering]
    bias: Tensor

    def __call__(self, points: Tensor) -> Tensor:
        points = _stress_hue(points)
        votes = torch.zeros(*points.shape[:-1], len(self.bias))
        for clustering in self.clusterings:
            nearest = _nearest(points[..., clustering.channels], clustering.centres)
            votes += clustering.votes[nearest]
        return (votes / len(self.clusterings) + 1e-4).log() + self.bias


def fit_clusters(points: Tensor, labels: SizeLabels, generator: torch.Generator) -> ClusterModel:
    """Fit the vote to `points` (images, points, 15), drawn evenly from each labelled image."""
    classes = labels.lower.shape[1]
    stressed = _stress_hue(points)
    pool = stressed.flatten(0, 1)
    clusterings = []
    for count in sorted({min(round(k * classes), MAX_CLUSTERS) for k in CLUSTERS_PER_CLASS}):
        for channels in VIEWS:
            drawn = torch.randint(len(pool), (KMEANS_POINTS,), generator=generator)
            centres = kmeans(pool[drawn][:, channels], count, generator)
            cover = _shares(_nearest(stressed[..., channels], centres), count)
            clusterings.append(Clustering(channels, centres, name_clusters(cover, labels)))
    logits = ClusterModel(clusterings, torch.zeros(classes))(points)
    return ClusterModel(clusterings, balance(logits, labels))


def kmeans(points: Tensor, count: int, generator: torch.Generator, steps: int = 15) -> Tensor:
    """Lloyd's algorithm from k-means++ seeds, which give rare colours a centre of their own."""
    centres = points[:1]
    distance = torch.full((len(points),), torch.inf)
    for _ in range(count - 1):
        distance = distance.minimum((points - centres[-1]).square().sum(1))
        chosen = torch.multinomial(distance + 1e-12, 1, generator=generator)
        centres = torch.cat([centres, points[chosen]])
    for _ in range(steps):
        nearest = _nearest(points, centres)[:, None].expand_as(points)
        centres = centres.scatter_reduce(0, nearest, points, "mean", include_self=False)
    return centres


def name_clusters(cover: Tensor, labels: SizeLabels, steps: int = 300) -> Tensor:
    """The table P(class | cluster) under which `cover` (images, clusters) best meets the labels.

    It minimises KL(goal, cover @ table), which is convex, by expectation-maximisation. The second
    half of the steps lets go of sizes that are far off.
    """
    table = torch.ones(cover.shape[1], labels.lower.shape[1]) / labels.lower.shape[1]
    for step in range(steps):
        shares = cover @ table
        if step % 50 == 0:
            goal = _goal(shares, labels, TOLERANCE if 2 * step >= steps else torch.inf)
        table = F.normalize(table * (cover.T @ (goal / (shares + 1e-9))) + 1e-12, p=1)
    return table


def balance(logits: Tensor, labels: SizeLabels, steps: int = 60) -> Tensor:
    """The class biases that give the argmax of `logits` (images, points, classes) the right sizes.

    A soft vote can meet every size while its argmax never names a small class.
    """
    bias = torch.zeros(logits.shape[2])
    for step in range(steps):
        shares = _shares((logits + bias).max(2).indices, len(bias))
        goal = _goal(shares, labels, TOLERANCE)
        error = ((goal.mean(0) + 1e-5) / (shares.mean(0) + 1e-5)).log()
        bias += 0.5 * (1 - step / steps) ** 2 * error.clamp(-1, 1)
    return bias


def _goal(shares: Tensor, labels: SizeLabels, tolerance: float) -> Tensor:
    """Shares that sum to 1, and give way where `size_divergence_loss` would."""
    goal = goal_shares(shares, labels)
    trust = 1 / (1 + entry_divergence(shares, goal) / tolerance)
    return F.normalize(shares.lerp(goal, trust), p=1)


def _stress_hue(points: Tensor) -> Tensor:
    colours = points[..., : CONTRAST[0]].unflatten(-1, (-1, 3))
    colours = torch.lerp(colours.mean(-1, keepdim=True), colours, HUE_GAIN)
    return torch.cat([colours.flatten(-2), points[..., CONTRAST]], -1)


def _nearest(points: Tensor, centres: Tensor) -> Tensor:
    return F.linear(points, centres, -0.5 * centres.square().sum(1)).max(-1).indices


def _shares(indices: Tensor, count: int) -> Tensor:
    ones = torch.ones(indices.shape)
    return torch.zeros(len(indices), count).scatter_add_(1, indices, ones) / indices.shape[1]
