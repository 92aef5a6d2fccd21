"""A round of SC-CAM: cluster each class's images, then train a fresh classifier."""

import json
from pathlib import Path
from typing import Any

import torch
from mmengine import Config, dist
from torch import Tensor

from mmseg_volumetric.engine.progress_hook import progress_bar
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import write_text
from mmseg_volumetric.functional.cams import sub_categories
from mmseg_volumetric.methods.cams.stages import ClassifierStage, object_tags_of
from mmseg_volumetric.methods.cams.trained import TrainedModel
from mmseg_volumetric.methods.pseudo_masks import training_set
from mmseg_volumetric.methods.stages import STAGES, Job, Stage

SUB_CATEGORIES = "sub_categories.json"


@STAGES.register_module()
class SubCategoryStage(ClassifierStage):
    """Clusters the pooled features of the stage `classifier`, and trains on the clusters too.

    Args:
        resize: The transform under which the features are taken.
        clusters: The number of sub-categories of each class.
        sub_weight: The factor on their loss.
    """

    def __init__(
        self,
        name: str,
        classifier: str,
        resize: dict,
        clusters: int = 10,
        sub_weight: float = 5.0,
        options: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(name, options)
        self.classifier, self.resize = classifier, resize
        self.clusters, self.sub_weight = clusters, sub_weight

    def check(self, cfg: Config) -> None:
        super().check(cfg)
        self.earlier(cfg, self.classifier, Stage)
        if self.clusters < 1:
            raise InputError(f"The stage {self.name} has {self.clusters} clusters. Give 1 or more.")
        dataset = training_set(cfg)
        counts = zip(dataset.classes[1:], object_tags_of(dataset).sum(0).tolist(), strict=True)
        if few := {name: count for name, count in counts if 0 < count < self.clusters}:
            listed = ", ".join(f"{name} has {count}" for name, count in few.items())
            raise InputError(
                f"The stage {self.name} splits each class into {self.clusters} clusters, which "
                f"takes as many training images, but {listed}. Add images, or lower `clusters` "
                f"to {min(few.values())} or less in each round of the config's stages."
            )

    def configure(self, job: Job) -> Config:
        file = job.folder / SUB_CATEGORIES
        # A resumed round must go on with the clusters that it began with.
        if not file.exists():
            self._cluster(job, file)
        dist.barrier()
        cfg = super().configure(job)
        cfg.model.decode_head.update(
            type="SubCategoryHead", clusters=self.clusters, sub_weight=self.sub_weight
        )
        cfg.train_dataloader.dataset.pipeline.append(dict(type="AddSubCategories", file=str(file)))
        return cfg

    def _cluster(self, job: Job, file: Path) -> None:
        dataset = training_set(job.cfg)
        infos = [dataset.get_data_info(row) for row in range(len(dataset))]
        trained = TrainedModel(job.checkpoint_of(self.classifier), [self.resize])
        own = [_pooled(trained, info) for info in progress_bar(self.name, job.share(infos))]
        if not (features := dist.collect_results_gpu(own, len(infos))):
            return  # Only the first process gets them.
        generator = torch.Generator().manual_seed(job.cfg.get("randomness", {}).get("seed") or 0)
        tags = object_tags_of(dataset)
        members = sub_categories(torch.stack(features), tags, self.clusters, generator)
        rows = zip(infos, members, strict=True)
        listed = {info["img_path"]: row.nonzero()[:, 0].tolist() for info, row in rows}
        write_text(file, json.dumps(listed))


@torch.no_grad()
def _pooled(trained: TrainedModel, info: dict) -> Tensor:
    model, (image,) = trained.model, trained.inputs(info)
    return model.decode_head.embed(model.extract_feat(image)).mean((0, 2, 3)).cpu()
