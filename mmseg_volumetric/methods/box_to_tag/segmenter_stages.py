"""The stages that train the config's segmenter: on pseudo masks, and then on true ones."""

from pathlib import Path
from typing import Any

from mmengine import Config, dist
from mmseg.registry import DATASETS

from mmseg_volumetric.files import Text, write_text
from mmseg_volumetric.images import check_masks
from mmseg_volumetric.methods.box_to_tag.dataset import BoxDataset, box_training_set
from mmseg_volumetric.methods.pseudo_masks import MASKS, PseudoMaskStage, image_names, true_masks
from mmseg_volumetric.methods.stages import STAGES, Figures, Job, TrainStage
from mmseg_volumetric.models.weights import SCHEME, load_hub_weights


class _MaskTrainStage(TrainStage):
    """Trains from masks of the training images, from the last weights of `start_from` if given."""

    def __init__(self, name: str, start_from: str | None, options: dict[str, Any] | None) -> None:
        super().__init__(name, options)
        self.start_from = start_from

    def check(self, cfg: Config) -> None:
        super().check(cfg)
        if self.start_from:
            self.earlier(cfg, self.start_from, TrainStage)

    def train_on(
        self, job: Job, dataset: BoxDataset, names: list[str], masks: Path, **options: Any
    ) -> Figures:
        listed = job.folder / "images.txt"
        if dist.is_main_process():
            write_text(listed, "".join(f"{name}\n" for name in names))
        dist.barrier()
        job.cfg.train_dataloader.dataset = dict(
            type="VolumetricDataset",
            images=Text(dataset.images.absolute()),
            masks=Text(masks.absolute()),
            ids=Text(listed),
            classes=list(map(Text, dataset.classes)),
            pipeline=job.cfg.train_dataloader.dataset.pipeline,
            **options,
        )
        if self.start_from:
            job.cfg.load_from = Text(job.checkpoint_of(self.start_from))
        return super().run(job)


@STAGES.register_module()
class BoxSegmenterStage(_MaskTrainStage):
    """Trains on the pseudo masks of the stage `masks`, with `options` merged into the config."""

    def __init__(
        self,
        name: str,
        masks: str,
        start_from: str | None = None,
        options: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(name, start_from, options)
        self.masks = masks

    def check(self, cfg: Config) -> None:
        super().check(cfg)
        self.earlier(cfg, self.masks, PseudoMaskStage)
        if cfg.get("val_dataloader"):
            DATASETS.build(cfg.val_dataloader.dataset)
        cfg.merge_from_dict(self.options)
        weights = str((cfg.model.backbone.get("init_cfg") or {}).get("checkpoint"))
        if weights.startswith(SCHEME):
            load_hub_weights(weights)

    def run(self, job: Job) -> Figures:
        dataset = box_training_set(job.cfg)
        return self.train_on(job, dataset, image_names(dataset), job.folder_of(self.masks) / MASKS)


@STAGES.register_module()
class FineTuneStage(_MaskTrainStage):
    """Goes on training with the images that have a true mask. With none, it does nothing.

    Args:
        truth: As for `ScoreMasksStage`.
    """

    def __init__(
        self,
        name: str,
        start_from: str,
        truth: str = "SegmentationClass",
        options: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(name, start_from, options)
        self.truth = truth

    def check(self, cfg: Config) -> None:
        super().check(cfg)
        dataset = box_training_set(cfg)
        if masks := self._masks(dataset):
            pairs = [(dataset.images / name, mask) for name, mask in masks.items()]
            check_masks(pairs, dataset.classes, **dataset.mask_options)

    def run(self, job: Job) -> Figures:
        dataset = box_training_set(job.cfg)
        if not (names := list(self._masks(dataset))):
            return {}
        folder = dataset.masks or dataset.root / self.truth
        return self.train_on(job, dataset, names, folder, mask_options=dataset.mask_options)

    def _masks(self, dataset: BoxDataset) -> dict[str, Path]:
        pairs = zip(image_names(dataset), true_masks(dataset, self.truth), strict=True)
        return {name: mask for name, mask in pairs if mask}
