"""The stages that train the object/background nets, score them, and make pseudo masks with them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from mmengine import Config, dist
from mmengine.device import get_device
from mmengine.runner import load_checkpoint
from mmseg.registry import MODELS
from numpy.typing import NDArray

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import Text
from mmseg_volumetric.methods.box_to_tag.dataset import BoxDataset, box_training_set, entries_of
from mmseg_volumetric.methods.box_to_tag.merging import RULES, merge_boxes
from mmseg_volumetric.methods.box_to_tag.nets import BoxNets
from mmseg_volumetric.methods.box_to_tag.scoring import BoxSegmenter, score_boxes
from mmseg_volumetric.methods.box_to_tag.store import CropStore, EncodeCropsStage
from mmseg_volumetric.methods.pseudo_masks import Labeller, PseudoMaskStage, true_masks
from mmseg_volumetric.methods.stages import STAGES, Figures, Job, Stage, drop_validation


@STAGES.register_module()
class BoxNetsStage(Stage):
    """Trains a net for every class that has boxes, all in one batched pass.

    Args:
        decoder, loss, edge_weight: As for `BoxNets`.
        crops: The name of the `EncodeCropsStage`.
        steps, batch_size: Each step gives every net this many positives, and as many negatives.
        optimizer: Its config. By default, Adam at 0.001.
        min_side, min_clean: As for `BoxCropDataset`.
    """

    def __init__(
        self,
        decoder: dict,
        loss: dict,
        name: str = "nets",
        crops: str = "crops",
        steps: int = 3000,
        batch_size: int = 16,
        optimizer: dict | None = None,
        min_side: int = 32,
        min_clean: int = 100,
        edge_weight: float = 0,
    ) -> None:
        super().__init__(name)
        self.decoder, self.loss, self.edge_weight, self.crops = decoder, loss, edge_weight, crops
        self.steps, self.batch_size = steps, batch_size
        self.optimizer = optimizer or dict(type="Adam", lr=1e-3)
        self.min_side, self.min_clean = min_side, min_clean

    def check(self, cfg: Config) -> None:
        self.earlier(cfg, self.crops, EncodeCropsStage)
        MODELS.build(self.loss)

    def run(self, job: Job) -> Figures:
        cfg, model = job.cfg, self._model(job, box_training_set(job.cfg))
        cfg.train_dataloader.update(batch_size=self.batch_size)
        cfg.train_dataloader.collate_fn = dict(type="default_collate")
        cfg.train_dataloader.dataset = dict(
            type="BoxCropDataset",
            boxes=dict(cfg.train_dataloader.dataset, pipeline=[]),
            crops=Text(job.folder_of(self.crops)),
            layout=model["layout"],
            min_side=self.min_side,
            min_clean=self.min_clean,
        )
        cfg.model, cfg.train_cfg.max_iters = model, self.steps
        cfg.optim_wrapper.update(paramwise_cfg=None)
        cfg.optim_wrapper.optimizer = self.optimizer
        cfg.param_scheduler = cfg.load_from = None
        drop_validation(cfg)
        job.train(cfg)
        return {}

    def load(self, job: Job, dataset: BoxDataset) -> BoxNets:
        """The trained nets, for the `job` of a later stage."""
        nets = MODELS.build(self._model(job, dataset))
        load_checkpoint(nets, str(job.checkpoint_of(self.name)), "cpu", strict=True)
        return nets.to(get_device()).eval()

    def segmenter(self, job: Job, dataset: BoxDataset) -> BoxSegmenter:
        """Segments training boxes from their stored features."""
        nets, store = self.load(job, dataset), CropStore(job.folder_of(self.crops), dataset)

        def segment(entry: dict, indices: Sequence[int]) -> Iterator[NDArray[np.bool_]]:
            for index in indices:
                box = entry["boxes"][index]
                unflipped = [level[:1] for level in store.views(entry["img_path"], index)]
                yield nets.layout.paste(nets.segment(unflipped, [box.label])[0], box)

        return segment

    def _model(self, job: Job, dataset: BoxDataset) -> dict[str, Any]:
        entries = [entry for entry in entries_of(dataset) if entry["boxes"]]
        store = CropStore(job.folder_of(self.crops), dataset)
        _, *levels = store.views(entries[0]["img_path"], 0)
        return dict(
            type="BoxNets",
            labels=sorted({box.label for entry in entries for box in entry["boxes"]}),
            in_channels=[maps.shape[1] for maps in levels],
            decoder=self.decoder,
            loss=self.loss,
            edge_weight=self.edge_weight,
            layout=asdict(self.earlier(job.cfg, self.crops, EncodeCropsStage).layout),
        )


@STAGES.register_module()
class ScoreBoxesStage(Stage):
    """The F-beta of the stage `nets` on the clean training boxes that have a true mask.

    Args:
        truth: As for `ScoreMasksStage`.
    """

    def __init__(self, name: str, nets: str = "nets", truth: str = "SegmentationClass") -> None:
        super().__init__(name)
        self.nets, self.truth = nets, truth

    def check(self, cfg: Config) -> None:
        self.earlier(cfg, self.nets, BoxNetsStage)

    def run(self, job: Job) -> Figures:
        dataset = box_training_set(job.cfg)
        if not (dist.is_main_process() and any(truths := true_masks(dataset, self.truth))):
            return {}
        stage = self.earlier(job.cfg, self.nets, BoxNetsStage)
        return score_boxes(stage.segmenter(job, dataset), dataset, truths, stage.min_side)


@STAGES.register_module()
class BoxMasksStage(PseudoMaskStage):
    """Segments every training box with the stage `nets`, and merges them by `rule`."""

    def __init__(self, name: str, rule: str = "overlap-void", nets: str = "nets") -> None:
        super().__init__(name)
        if rule not in RULES:
            raise InputError(f"The stage {name}'s rule must be {' or '.join(RULES)}, not '{rule}'.")
        self.rule, self.nets = rule, nets

    def check(self, cfg: Config) -> None:
        self.earlier(cfg, self.nets, BoxNetsStage)

    def labeller(self, job: Job, dataset: VolumetricDataset) -> Labeller:
        assert isinstance(dataset, BoxDataset)
        segment = self.earlier(job.cfg, self.nets, BoxNetsStage).segmenter(job, dataset)

        def label(entry: dict) -> NDArray[np.uint8]:
            objects = segment(entry, range(len(entry["boxes"])))
            boxes, background = entry["boxes"], dataset.background
            return merge_boxes(entry["shape"], boxes, objects, self.rule, background)

        return label
