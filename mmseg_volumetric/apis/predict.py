"""Masks, overlays and measured sizes for new images."""

from dataclasses import dataclass
from pathlib import Path

from mmseg_volumetric.apis.predictor import Predictor
from mmseg_volumetric.engine.progress_hook import progress_bar
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, atomic_path, refuse_overwrite, write_text
from mmseg_volumetric.images import list_images, output_stems, preview, write_mask
from mmseg_volumetric.images.scores import count_values
from mmseg_volumetric.runs.folder import Run
from mmseg_volumetric.sizes import SizeTable, table_from_counts, write_table

OUTPUTS = MASKS, OVERLAYS, SIZES, CLASSES = "masks", "overlays", "sizes.csv", "classes.txt"
OVERLAY_SIDE = 2000


@dataclass(frozen=True)
class Predictions:
    """The measured `sizes`, why any images `failed`, and the run's `findings` against itself."""

    sizes: SizeTable
    failed: list[str]
    findings: list[str]


def predict(
    run: StrPath,
    images: StrPath,
    output: StrPath,
    *,
    overwrite: bool = False,
    cache: StrPath | None = None,
) -> Predictions:
    """Segment a file or a folder into `output`: masks/, overlays/, sizes.csv and classes.txt.

    Args:
        overwrite: Replace earlier files of these names in `output`.
        cache: A folder that keeps the backbone's features, as for `fit`.
    """
    opened, output = Run.open(run), Path(output)
    for name in OUTPUTS:
        refuse_overwrite(output / name, overwrite)
    root, paths = _find_images(Path(images), output)
    names = [path.relative_to(root).as_posix() for path in paths]
    predictor = Predictor.load(opened, cache)
    counts, failed = {}, []
    jobs = list(zip(paths, names, output_stems(names), strict=True))
    for path, name, stem in progress_bar("Predicting", jobs):
        try:
            mask = predictor(path)
            picture = preview(path, mask, OVERLAY_SIDE, opened.value_range)
        except InputError as error:
            failed.append(str(error))
            continue
        write_mask(output / MASKS / f"{stem}.png", mask)
        with atomic_path(output / OVERLAYS / f"{stem}.jpg") as draft:
            picture.save(draft, quality=90)
        counts[name] = count_values(mask, len(opened.classes))
    if not counts:
        raise InputError(failed[0] if len(failed) == 1 else f"No image can be read. {failed[0]}")
    sizes = table_from_counts(list(counts), opened.classes, list(counts.values()), "exact")
    write_table(sizes, output / SIZES, overwrite=True)
    write_text(output / CLASSES, "".join(f"{name}\n" for name in opened.classes))
    return Predictions(sizes, failed, opened.findings)


def _find_images(source: Path, output: Path) -> tuple[Path, list[Path]]:
    root, paths = (source.parent, [source]) if source.is_file() else (source, list_images(source))
    written = [(output / name).resolve() for name in (MASKS, OVERLAYS)]
    # The output may lie inside the image folder, and hold an earlier prediction.
    paths = [path for path in paths if not any(map(path.resolve().is_relative_to, written))]
    if not paths:
        raise InputError(f"{source} lies where the results would go. Choose another output folder.")
    return root, paths
