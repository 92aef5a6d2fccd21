"""The order of work in `fit`: try the candidates, finish the better one, and judge it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import dist
from mmengine.runner import runner as runner_module

from mmseg_volumetric.apis.fitting import workspace
from mmseg_volumetric.apis.fitting.boxes import BoxedTable
from mmseg_volumetric.apis.fitting.candidate import Candidate
from mmseg_volumetric.apis.fitting.diagnosis import MENDED, model_findings, table_findings
from mmseg_volumetric.apis.fitting.recipe import COLOUR, candidate_configs
from mmseg_volumetric.apis.predictor import Predictor
from mmseg_volumetric.apis.report import write_report
from mmseg_volumetric.apis.scoring import LabelledImages, score
from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, file_digest
from mmseg_volumetric.images import VOID
from mmseg_volumetric.runs.folder import Run
from mmseg_volumetric.runs.score import Score
from mmseg_volumetric.sizes import ReadOptions

LEAST_IMAGES = 4
HELD_BACK_SHARE, MOST_HELD_BACK = 0.2, 200
# The colour model is faster and draws finer edges, so it wins within these points of size error.
COLOUR_MARGIN = 2
# With this many held-back masks, IoU chooses between the candidates.
LEAST_MASKS_TO_CHOOSE = 5


def fit(
    sizes: StrPath | None,
    images: StrPath,
    output: StrPath,
    *,
    masks: StrPath | None = None,
    boxes: StrPath | None = None,
    ids: StrPath | None = None,
    table_options: ReadOptions | None = None,
    mask_options: Mapping[str, Any] | None = None,
    box_options: Mapping[str, bool] | None = None,
    seed: int = 0,
    model: str | None = None,
    backbone: str | None = None,
    resolution: int | None = None,
    cache: StrPath | None = None,
    overwrite: bool = False,
    launcher: str = "none",
    cfg_options: Mapping[str, Any] | None = None,
) -> Run:
    """Train a segmenter on `images` from the table `sizes`, into the run folder `output`.

    After an interruption, the same call goes on from where it stopped.

    Args:
        masks: A folder with masks for some or all images, which then train from those.
        boxes: A folder of VOC XML files or a COCO .json file, for some or all images.
        ids: A file that lists the images to use.
        box_options: `skip_unknown` and `skip_bad`, as for `read_boxes`.
        model: "colour" or "dinov2". By default both are tried.
        backbone: A DINOv2 model's hub name or folder.
        resolution: Images are resized to the area of a square with this side, in pixels.
        cache: A folder that keeps the backbone's features for later runs.
        overwrite: Replace a finished run in `output`, once the new one is done.
        cfg_options: Dotted keys and values for the config of `model`, or else of DINOv2's.
    """
    output = Path(output)
    workspace.check_output(output, overwrite)
    if launcher != "none" and not dist.is_distributed():
        runner_module.init_dist(launcher)
    options, boxed = table_options or ReadOptions(), None
    if boxes:
        boxed = BoxedTable(boxes, Path(images), sizes, ids, bool(masks), options, box_options or {})
    elif not (sizes or masks):
        raise InputError(f"The images in {images} need labels: a size table, --boxes or --masks.")
    dataset = VolumetricDataset(
        images,
        boxed.table if boxed else sizes,
        masks,
        ids,
        table_options=options.to_dict(),
        mask_options=mask_options,
    )
    data = boxed.attach(dataset) if boxed else LabelledImages.of(dataset)
    value_range = dataset.metainfo["value_range"]
    _check_data(data, sizes or boxes or masks)
    configs = candidate_configs(data, model, backbone, resolution, cfg_options)
    digests = [file_digest(path) for path in data.paths]
    mask_digests = {row: file_digest(path) for row, path in data.masks.items()}
    training, held_back = _split(data, seed)
    everything = range(len(data.paths))

    dist.barrier()
    with workspace.workspace(output) as work:
        drawn = {row: [part.tolist() for part in own] for row, own in data.boxes.items()}
        inputs = data.table.to_dict(), digests, mask_digests, drawn, mask_options, seed
        job = workspace.job_folder(work, configs, *inputs)
        candidates, trials, losses = {}, {}, {}
        for name, config in configs.items():
            torch.manual_seed(seed)
            predictor = Predictor(config, value_range, cache or work / "features")
            candidate = candidates[name] = Candidate(predictor, data, job / name, seed)
            candidate.prepare()
            losses[f"{name}, trial"] = candidate.train("trial", training)
            trials[name], _ = score(predictor, data, held_back, f"Held-back rows, {name}")

        choice = [_choose(trials)]
        dist.broadcast_object_list(choice)
        winner = candidates[choice[0]]
        losses |= (retrials := winner.retrain_without_blunders())
        losses[f"{winner.name}, final"] = winner.train("final", everything)
        fitted, shares = score(winner.predictor, data, everything, "Checking the fit")
        findings = table_findings(data) + model_findings(fitted, trials[winner.name])
        findings += [MENDED] if retrials else []
        classes = list(data.table.classes)
        run = Run(
            output, classes, winner.name, value_range, trials, fitted, findings, losses, digests
        )
        if dist.is_main_process():
            run.write_sizes(data.table, shares.double().numpy())
            winner.predictor.save(run)
            write_report(run, winner.predictor, data)
            run.finish()
    return run


def _check_data(data: LabelledImages, source: StrPath | None) -> None:
    if not 2 <= len(data.table.classes) <= VOID:
        raise InputError(f"{source} has {len(data.table.classes)} classes; fit needs 2 to {VOID}.")
    if len(data.paths) < (least := max(LEAST_IMAGES, dist.get_world_size())):
        raise InputError(
            f"{source} labels {len(data.paths)} images. fit needs at least {least}, and about 40 "
            "to do well."
        )


def _split(data: LabelledImages, seed: int) -> tuple[list[int], list[int]]:
    """The rows that the trials train on, and those that they are scored on."""
    order = np.random.default_rng(seed).permutation(len(data.paths)).tolist()
    count = min(max(1, round(HELD_BACK_SHARE * len(order))), MOST_HELD_BACK)
    return sorted(order[count:]), sorted(order[:count])


def _choose(trials: Mapping[str, Score]) -> str:
    def error(name: str) -> float:
        trial = trials[name]
        if trial.masks >= LEAST_MASKS_TO_CHOOSE and trial.miou is not None:
            return 100 - trial.miou
        return (trial.size_error or 0) - COLOUR_MARGIN * (name == COLOUR)

    return min(trials, key=error)
