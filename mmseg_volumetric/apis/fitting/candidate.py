"""One model that `fit` tries: its stored features, and its training on MMEngine's runner."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from uuid import uuid4

import numpy as np
import torch
from mmengine import Config, dist
from mmengine.runner import Runner
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.apis.fitting.recipe import COLOUR
from mmseg_volumetric.apis.predictor import Predictor
from mmseg_volumetric.apis.scoring import LabelledImages, labels_of
from mmseg_volumetric.datasets import stored
from mmseg_volumetric.engine.progress_hook import ProgressHook, progress_bar
from mmseg_volumetric.functional.clusters import fit_clusters
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.precision import fast_dtype
from mmseg_volumetric.runs.mending import has_blunders, mend

CALIBRATION_IMAGES = 128
CLUSTER_IMAGES, CLUSTER_POINTS = 1000, 300_000
DEFAULT_HOOKS = "timer", "logger", "checkpoint"


class Candidate:
    """A model of `config` for `data`. Its files go into `folder`, and survive a kill there."""

    def __init__(self, predictor: Predictor, data: LabelledImages, folder: Path, seed: int) -> None:
        self.predictor, self.data, self.folder, self.seed = predictor, data, folder, seed
        self.name, self.model = folder.name, predictor.model
        self.config: Config = predictor.config
        self.labels = labels_of(data.table)
        self.generator = torch.Generator().manual_seed(seed)
        self.dtype = fast_dtype(self.model.class_prior.device)
        self.untrained_head = deepcopy(self.model.decode_head.state_dict())

    def prepare(self) -> None:
        """Compute and store what the head trains on. The processes share the work."""
        self.folder.mkdir(parents=True, exist_ok=True)
        rows = range(dist.get_rank(), len(self.data.paths), dist.get_world_size())
        first = set(spread(rows, CALIBRATION_IMAGES))
        with progress_bar(f"Features, {self.name}", total=len(rows)) as bar:

            def measure(row: int) -> tuple[Tensor, ...]:
                bar.update()
                return self.predictor.measure(self.data.paths[row])

            def set_aside(row: int) -> tuple[Tensor, ...]:
                torch.save(measured := measure(row), self.folder / f"{row}.pth")
                return measured

            self.model.neck.calibrate(map(set_aside, sorted(first)), self.generator)
            for buffer in self.model.neck.buffers():
                dist.broadcast(buffer)
            for row in rows:
                aside = self.folder / f"{row}.pth"
                self._store(row, torch.load(aside) if row in first else measure(row))
                aside.unlink(missing_ok=True)
        dist.barrier()
        self.model.calibrate(self.labels)

    def _store(self, row: int, measured: Sequence[Tensor]) -> None:
        features = self.model.neck.standardise(measured)
        maps = {
            name: tensor[0].to(self.dtype).cpu()
            for name, tensor in zip(("bank", "tokens"), features, strict=False)
        }
        if row in self.data.masks:
            mask = torch.from_numpy(self.data.mask(row))[None, None]
            maps["mask"] = F.interpolate(mask, features[0].shape[2:], mode="nearest-exact")[0]
        stored.store(self.folder, row, maps, self.data.boxes.get(row))

    def train(self, stage: str, rows: Sequence[int]) -> list[float]:
        """Go on training, on `rows`. Return the loss curve. Any `stage` but "final" is a trial."""
        dataset = stored.StoredFeatures(self.folder, rows, self._training_labels())
        if self.name == COLOUR:
            dataset.guessed_masks = self._guess_masks(rows)
        final, checkpoint = stage == "final", self.folder / f"{stage}.pth"
        steps = self.config.steps["final" if final else "trial"]
        progress = ProgressHook(f"Training, {self.name}, {stage}", checkpoint)
        optimiser = dict(optimizer=self.config.optimizer)
        if self.dtype == torch.bfloat16:
            optimiser.update(type="AmpOptimWrapper", dtype="bfloat16")
        self.model.begin_stage(first=not final)
        resume = checkpoint.exists()
        dist.barrier()
        Runner(
            self.model,
            str(self.folder / "logs"),
            train_dataloader=dict(
                dataset=dataset,
                batch_size=max(1, self.config.batch_size // dist.get_world_size()),
                sampler=dict(type="InfiniteSampler"),
            ),
            train_cfg=dict(by_epoch=False, max_iters=steps),
            optim_wrapper=optimiser,
            param_scheduler=self.config.schedulers,
            default_hooks=dict.fromkeys(DEFAULT_HOOKS),
            custom_hooks=[progress],
            load_from=str(checkpoint) if resume else None,
            resume=resume,
            launcher="pytorch" if dist.is_distributed() else "none",
            log_level="ERROR",
            default_scope="mmseg",
            randomness=dict(seed=self.seed),
            experiment_name=uuid4().hex,  # Runners with one name would share their state.
        ).train()
        return progress.losses

    def retrain_without_blunders(self) -> dict[str, list[float]]:
        """If the trial finds many sizes far off, mend them. Return the curve of each new trial.

        A head keeps what wrong sizes taught it, so each trial starts afresh. It then judges the
        stated sizes again, which undoes the mistakes of the one before.
        """
        everything, rows = range(len(self.data.paths)), self.data.sized
        if not (rows and self.config.retrials):
            return {}
        stated, shares = self.data.table.select(rows), self._shares(rows)
        if not has_blunders(stated, shares):
            return {}
        self._relabel(rows, labels_of(mend(stated, shares)))
        curves = {}
        for stage in (f"retrial {number + 1}" for number in range(self.config.retrials)):
            self.model.decode_head.load_state_dict(self.untrained_head)
            curves[f"{self.name}, {stage}"] = self.train(stage, everything)
            self._relabel(rows, labels_of(mend(stated, self._shares(rows))))
        return curves

    def _relabel(self, rows: list[int], labels: SizeLabels) -> None:
        for field, values in zip(self.labels, labels, strict=True):
            field[rows] = values
        self.model.calibrate(self.labels)

    @torch.no_grad()
    def _shares(self, rows: Sequence[int]) -> NDArray[np.float64]:
        """The head's own shares (rows, classes). Stored features make them cheap."""
        head, prior = self.model.decode_head.eval(), self.model.class_prior
        shares = prior.new_zeros(len(rows), len(prior))
        for index, row in enumerate(rows):
            features = stored.features(stored.load(self.folder, row))
            mask = head([maps[None].to(prior) for maps in features]).max(1).indices.flatten()
            shares[index] = mask.bincount(minlength=len(prior)) / len(mask)
        dist.broadcast(shares)  # Processes that rounded differently would part ways.
        return shares.cpu().double().numpy()

    def _training_labels(self) -> SizeLabels:
        """Sizes that follow from boxes are only bounds: their middle would be a poor target."""
        target, present = self.labels.target.clone(), self.labels.present.clone()
        rows = list(self.data.unsized)
        target[rows], present[rows] = torch.nan, False
        return self.labels._replace(target=target, present=present)

    def _guess_masks(self, rows: Sequence[int]) -> dict[int, Tensor]:
        """Masks by colour clusters, for the rows that have sizes and no mask."""
        unmasked = sorted(set(rows) & set(self.data.sized))
        if not unmasked:
            return {}

        def bank(row: int) -> Tensor:
            return stored.load(self.folder, row)["bank"].movedim(0, -1).float()

        def draw(row: int) -> Tensor:
            points = bank(row).flatten(0, 1)
            # Each point once before any twice, which estimates the shares best.
            order = torch.randperm(len(points), generator=self.generator)
            return points[order[torch.arange(count) % len(points)]]

        sample = spread(rows, CLUSTER_IMAGES)
        count = min(CLUSTER_POINTS // len(sample), self.model.neck.train_points)
        points = torch.stack([draw(row) for row in sample])
        clusters = fit_clusters(points, self.labels.select(sample), self.generator)
        return {row: clusters(bank(row)).max(-1).indices.byte()[None] for row in unmasked}


def spread(rows: Sequence[int], count: int) -> list[int]:
    """At most `count` of `rows`, evenly spaced."""
    return [rows[i] for i in np.linspace(0, len(rows) - 1, min(count, len(rows)), dtype=int)]
