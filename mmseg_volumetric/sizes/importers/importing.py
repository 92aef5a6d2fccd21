"""Making a size table from another tool's labels."""

from collections.abc import Sequence

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.sizes.importers.coverage import MIN_FILL
from mmseg_volumetric.sizes.importers.faults import settle_faults
from mmseg_volumetric.sizes.importers.loading import find_images, load, settle_classes
from mmseg_volumetric.sizes.importers.tabulating import tabulate
from mmseg_volumetric.sizes.importers.voc import measure_instances
from mmseg_volumetric.sizes.layout import BACKGROUND
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.table import SizeTable
from mmseg_volumetric.sizes.writer import check_destination, write_table


def import_labels(
    format: str,
    sources: StrPath | Sequence[StrPath],
    output: StrPath | None = None,
    *,
    classes: Sequence[str] | StrPath | None = None,
    images: StrPath | None = None,
    names: Sequence[str] | StrPath | None = None,
    background: str | None = None,
    min_fill: float = MIN_FILL,
    instances: StrPath | None = None,
    boxes_only: bool = False,
    scale: str | Sequence[float] | None = None,
    unit: str | None = None,
    keep_empty: bool = False,
    skip_unknown: bool = False,
    skip_bad: bool = False,
    overwrite: bool = False,
) -> SizeTable:
    """Make a size table from "voc", "coco", "cvat" or "label-studio" labels.

    Args:
        sources: One export or several. Answers for the same image are merged, as observers are.
        output: Where to write the table, if anywhere.
        classes: The classes in channel order, or their file. By default, those of the sources.
        images: A folder in which to find and check each image. The table then uses its names.
        names: The images to import, or the file that lists them. By default, all.
        background: The class that takes what the others leave, or "none".
        min_fill: The least share of a box that its object is taken to fill.
        instances: For VOC, a folder of instance masks, which give exact sizes.
        boxes_only: For COCO, ignore the masks.
        scale: The scale whose codes the numbers, ratings and choices are.
        unit: What bare numbers are: "percent" or "fraction".
        keep_empty: For CVAT, take an image with no labels as all background, not as unlabelled.
        skip_unknown: Skip labels that are not in `classes`, instead of stopping.
        skip_bad: Leave out images whose labels have faults, instead of stopping.
    """
    if instances is not None and format == "voc":
        background = background or BACKGROUND
    options = ReadOptions(classes=classes, scale=scale, unit=unit, background=background)
    if not 0 <= min_fill <= 1:
        raise InputError(f"--min-fill must be from 0 to 1, not {min_fill}.")
    for option, used, owner in (
        ("--instances", instances is not None, "voc"),
        ("--boxes-only", boxes_only, "coco"),
        ("--keep-empty", keep_empty, "cvat"),
    ):
        if used and format != owner:
            raise InputError(f"{option} is for {owner}, not {format}.")
    if output is not None:
        check_destination(output, overwrite)

    export = load(format, sources, options.class_names, names, boxes_only)
    for answer in export.answers:
        answer.done |= keep_empty
    if images is not None:
        find_images(export.answers, images)
    if instances is not None:
        count = measure_instances(export.answers, instances)
        export.notes.append(f"Exact sizes from instance masks: {count} images")
    settle_classes(export, options.class_names, skip_unknown)
    settle_faults(export, skip_bad)
    table = tabulate(export, options, min_fill)
    if output is not None:
        write_table(table, output, overwrite=overwrite)
    return table
