"""Size labels made from known shares, pixel counts or mask files."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images import check_masks, list_masks, match_masks
from mmseg_volumetric.images.masks import Colours
from mmseg_volumetric.sizes.cells import ABSENT, UNKNOWN, between
from mmseg_volumetric.sizes.layout import BACKGROUND
from mmseg_volumetric.sizes.lists import class_names, read_list
from mmseg_volumetric.sizes.noise import SMALLEST_SHARE, Noise
from mmseg_volumetric.sizes.rows import fill_rest
from mmseg_volumetric.sizes.scales import Scale, get_scale
from mmseg_volumetric.sizes.table import SizeTable
from mmseg_volumetric.sizes.text import fold
from mmseg_volumetric.sizes.writer import check_destination, write_table

DENOMINATORS = ("labelled", "image")
BACKGROUND_LABELS = ("sized", "clean", "rest", "unknown")

ScaleLike = str | Sequence[float] | Scale


def table_from_shares(
    images: Sequence[str],
    classes: Sequence[str],
    shares: ArrayLike,
    scale: ScaleLike = "exact",
    *,
    noise: str | None = None,
    seed: int = 0,
    background: str = "sized",
) -> SizeTable:
    """Label shares (images, classes) on a scale. Exact sizes are rounded to 0.0001%.

    Args:
        noise: "neighbour:P", "random:P" or "relative:DEVIATION".
        background: How the class named background is labelled: "sized" like any class, "clean"
            (sized, but spared the noise), as the "rest" of the others, or as "unknown".
    """
    scale, classes = get_scale(scale), class_names(classes)
    values = np.array(shares, np.float64)
    if values.shape != (len(images), len(classes)):
        raise ValueError(f"Expected {len(images)} by {len(classes)} shares, not {values.shape}.")
    if not ((values >= 0) & (values <= 1 + 1e-6)).all():
        raise ValueError("Shares must be from 0 to 1.")
    values = values.clip(0, 1)
    special = _background_column(classes, background)
    if noise:
        noisy = (values > 0) & ~special
        rng = np.random.default_rng(seed)
        values[noisy] = Noise.parse(noise, scale).apply(values[noisy], scale, rng)
    labels = _label(values, scale)
    if background == "rest":
        fill_rest(labels, np.broadcast_to(special, values.shape))
    elif background == "unknown":
        labels[:, :, special] = np.array(UNKNOWN)[:, None, None]
    return SizeTable(tuple(images), classes, labels[0], labels[1], labels[2], labels[3] > 0)


def table_from_counts(
    images: Sequence[str],
    classes: Sequence[str],
    counts: ArrayLike,
    scale: ScaleLike = "graded",
    *,
    totals: ArrayLike | None = None,
    noise: str | None = None,
    seed: int = 0,
    background: str = "sized",
) -> SizeTable:
    """Label pixel counts (images, classes), as shares of `totals` or else of each row's sum."""
    counts = np.asarray(counts)
    totals = counts.sum(1) if totals is None else np.asarray(totals)
    if not totals.all():
        raise InputError(f"{images[int(totals.argmin())]} has no labelled pixels.")
    shares = counts / totals[:, None]
    return table_from_shares(
        images, classes, shares, scale, noise=noise, seed=seed, background=background
    )


def simulate(
    masks: StrPath,
    classes: Sequence[str] | StrPath,
    output: StrPath | None = None,
    *,
    names: Sequence[str] | StrPath | None = None,
    scale: ScaleLike = "graded",
    noise: str | None = None,
    seed: int = 0,
    denominator: str = "labelled",
    background: str = "sized",
    value_map: Mapping[int, int] | None = None,
    reduce_zero_label: bool = False,
    colours: Colours | None = None,
    overwrite: bool = False,
) -> SizeTable:
    """Make the size table that an annotator would give for a folder of masks.

    See `table_from_shares` for `noise` and `background`, and `read_mask` for the mask options.

    Args:
        classes: The names of the mask indices, or the file that lists them.
        output: Where to write the table, if anywhere.
        names: The images to label, or the file that lists them. By default, every mask.
        denominator: Sizes are shares of the "labelled" (not void) pixels, or of the "image".
    """
    classes, scale = class_names(classes), get_scale(scale)
    # Check every option before the slow pass over the masks.
    if denominator not in DENOMINATORS:
        raise InputError(f"denominator must be {' or '.join(DENOMINATORS)}, not '{denominator}'.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    _background_column(classes, background)
    if noise:
        Noise.parse(noise, scale)
    if output is not None:
        check_destination(output, overwrite)

    source = None
    if names is None:
        names = [path.relative_to(masks).with_suffix("").as_posix() for path in list_masks(masks)]
    elif isinstance(names, str | PathLike):
        source, names = names, read_list(names)
    counts = check_masks(
        [(None, path) for path in match_masks(names, masks, source=source)],
        classes,
        value_map=value_map,
        reduce_zero_label=reduce_zero_label,
        colours=colours,
    )
    labelled = counts.pixels.sum(1)
    totals = labelled + counts.void if denominator == "image" else labelled
    keep, images = labelled > 0, np.array(names, object)
    table = table_from_counts(
        images[keep].tolist(),
        classes,
        counts.pixels[keep],
        scale,
        totals=totals[keep],
        noise=noise,
        seed=seed,
        background=background,
    )
    note = f"Scale: {scale.name}, of the {denominator} pixels"
    table = replace(table, unlabelled=tuple(images[~keep]), notes=(note,), cautions=counts.warnings)
    if output is not None:
        write_table(table, output, overwrite=overwrite)
    return table


def _background_column(classes: Sequence[str], background: str) -> NDArray[np.bool_]:
    """Mark the class that `background` sets apart from the others, if any."""
    if background not in BACKGROUND_LABELS:
        raise InputError(f"background must be one of {', '.join(BACKGROUND_LABELS)}.")
    column = np.array([background != "sized" and fold(name) == BACKGROUND for name in classes])
    if background != "sized" and not column.any():
        raise InputError(f"'{background}' is for a class named {BACKGROUND}, and there is none.")
    return column


def _label(shares: NDArray[np.float64], scale: Scale) -> NDArray[np.float64]:
    if not scale.edges:
        sizes = np.where(shares > 0, np.maximum(shares.round(6), SMALLEST_SHARE), 0)
        return np.array([sizes, sizes, sizes, sizes > 0])
    buckets = np.array([ABSENT, *map(between, scale.edges, scale.edges[1:])])
    return np.ascontiguousarray(buckets.T[:, scale.bucket(shares)])
