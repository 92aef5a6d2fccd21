"""Masks that a method makes for its training images, for a stock segmenter to train on."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path

import numpy as np
from mmengine import Config, dist
from mmengine.logging import print_log
from mmseg.registry import DATASETS
from numpy.typing import NDArray

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.engine.progress_hook import progress_bar
from mmseg_volumetric.files import write_text
from mmseg_volumetric.images import VOID, match_masks, output_stems, read_mask, write_mask
from mmseg_volumetric.images.scores import class_iou, confusion
from mmseg_volumetric.methods.stages import STAGES, Figures, Job, Stage

MASKS, CLASSES = "masks", "classes.txt"
Labeller = Callable[[dict], NDArray[np.uint8]]


def training_set(cfg: Config, **overrides: object) -> VolumetricDataset:
    """The config's training images with their labels, by default with no pipeline."""
    return DATASETS.build({**cfg.train_dataloader.dataset, "pipeline": [], **overrides})


def mask_paths(dataset: VolumetricDataset, stage_folder: Path) -> list[Path]:
    """Where a `PseudoMaskStage` puts the mask of each image of `dataset`."""
    return [stage_folder / MASKS / f"{stem}.png" for stem in output_stems(image_names(dataset))]


def image_names(dataset: VolumetricDataset) -> list[str]:
    paths = (Path(dataset.get_data_info(row)["img_path"]) for row in range(len(dataset)))
    return [path.relative_to(dataset.images).as_posix() for path in paths]


def true_masks(dataset: VolumetricDataset, folder: str) -> list[Path | None]:
    """Each image's mask or None, from the data set's `masks` or else `folder`, if that exists."""
    path, names = dataset.masks or dataset.root / folder, image_names(dataset)
    found: list[Path | None] = [None] * len(names)
    if path.is_dir():
        found = match_masks(names, path, required=False)
    if not any(found):
        print_log(f"{path} has no masks of training images to score or fine-tune with.", "current")
    return found


class PseudoMaskStage(Stage):
    """Writes classes.txt and, into masks/, a palette PNG for each training image."""

    # What the masks' values mean, if not the data set's classes.
    mask_classes: tuple[str, ...] = ()

    @abstractmethod
    def labeller(self, job: Job, dataset: VolumetricDataset) -> Labeller:
        """A function from an image's `get_data_info` to its mask, at the image's own size."""

    def run(self, job: Job) -> Figures:
        dataset = training_set(job.cfg)
        paths, label = mask_paths(dataset, job.folder), self.labeller(job, dataset)
        rows = [row for row in job.share(range(len(paths))) if not paths[row].exists()]
        for row in progress_bar(self.name, rows):
            write_mask(paths[row], label(dataset.get_data_info(row)))
        classes = self.mask_classes or dataset.classes
        write_text(job.folder / CLASSES, "".join(f"{name}\n" for name in classes))
        return {}


@STAGES.register_module()
class ScoreMasksStage(Stage):
    """Scores the pseudo masks of the stage `source` where true ones exist. Nothing trains on it.

    Args:
        truth: The folder of true masks, which may be relative to the data root or missing.
    """

    def __init__(self, name: str, source: str, truth: str = "SegmentationClass") -> None:
        super().__init__(name)
        self.source, self.truth = source, truth

    def check(self, cfg: Config) -> None:
        self.earlier(cfg, self.source, Stage)

    def run(self, job: Job) -> Figures:
        if not dist.is_main_process():
            return {}
        dataset = training_set(job.cfg)
        truths, count = true_masks(dataset, self.truth), len(dataset.classes)
        if not any(truths):
            return {}
        counts = np.zeros((VOID + 1, VOID + 1), np.int64)
        paths = mask_paths(dataset, job.folder_of(self.source))
        for truth, path in zip(truths, paths, strict=True):
            if truth:
                true = read_mask(truth, count, **dataset.mask_options)
                counts += confusion(true, read_mask(path, count))
        miou = np.nanmean(class_iou(counts, count))
        # Void pseudo labels are neither right nor wrong, so their share stands beside the score.
        void = counts[:count, VOID].sum() / counts[:count].sum()
        return {"mIoU": 100 * float(miou), "void": 100 * float(void)}
