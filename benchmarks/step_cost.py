"""What size losses cost beside masks: whole training steps, and the losses alone.

    python benchmarks/step_cost.py

It uses one thread, takes the variants in turns and compares CPU times, so it can share a machine.
Time is the median, and its ratio is the median of the rounds' ratios. Memory is the most that
one step's tensors hold at once, beyond the weights and the optimiser's state.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from copy import deepcopy
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from mmengine import Config, init_default_scope
from mmengine.logging import MMLogger
from mmengine.model import revert_sync_batchnorm
from mmengine.optim import build_optim_wrapper
from mmengine.structures import BaseDataElement, PixelData
from torch.nn import functional as F

from mmseg_volumetric.apis.configs import configs_root, load_config
from mmseg_volumetric.functional.prediction import Prediction, unpadded_area
from mmseg_volumetric.models import SizeSupervision

# isort: split
import mmseg
from mmseg.models import FCNHead
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample

STOCK = {
    "DeepLabV3-R50": "deeplabv3/deeplabv3_r50-d8_4xb4-20k_voc12aug-512x512.py",
    "SegFormer-B0": "segformer/segformer_mit-b0_8xb2-160k_ade20k-512x512.py",
}
LOSSES = {
    "QVL + negative": load_config("deeplabv3_qvl_voc").model.size_losses,
    "recipe": Config.fromfile(configs_root() / "_base_/losses/recipe.py").model.size_losses,
}
BASELINE = "masks"
STRIDE = 8

Step = Callable[[], object]


def labels(batch: int, side: int, classes: int) -> tuple[list, list]:
    """Samples with masks of four classes each, and samples with the sizes of those masks."""
    masked, sized = [], []
    for _ in range(batch):
        blocks = torch.randperm(classes)[torch.randint(4, (1, 1, 8, 8))]
        mask = F.interpolate(blocks.float(), (side, side))[0].long()
        shares = mask.flatten().bincount(minlength=classes) / mask.numel()
        sizes = BaseDataElement(lower=shares, upper=shares, target=shares, present=shares > 0)
        masked.append(SegDataSample(gt_sem_seg=PixelData(data=mask)))
        sized.append(SegDataSample(gt_sizes=sizes))
    return masked, sized


def training_steps(config: str, batch: int, side: int) -> dict[str, Step]:
    cfg = Config.fromfile(Path(mmseg.__file__).parent / ".mim/configs" / config)
    cfg.model.pretrained = None
    cfg.model.data_preprocessor.size = (side, side)
    masked, sized = labels(batch, side, cfg.model.decode_head.num_classes)
    images = list(torch.randint(256, (batch, 3, side, side), dtype=torch.uint8))

    def step(samples: list, **changes: object) -> Step:
        torch.manual_seed(0)
        model = revert_sync_batchnorm(MODELS.build({**deepcopy(cfg.model), **changes}))
        optimiser = build_optim_wrapper(model, cfg.optim_wrapper)
        return lambda: model.train_step(dict(inputs=images, data_samples=samples), optimiser)

    return {BASELINE: step(masked)} | {
        name: step(sized, type="VolumetricEncoderDecoder", size_losses=losses)
        for name, losses in LOSSES.items()
    }


def loss_steps(classes: int, batch: int, side: int) -> dict[str, Step]:
    """From a head's logits and the batch's samples to the gradient of the logits."""
    cells = side // STRIDE
    masked, sized = labels(batch, side, classes)
    logits = torch.randn(batch, classes, cells, cells, requires_grad=True)
    images = torch.randn(batch, 3, side, side)
    head = FCNHead(in_channels=1, channels=1, num_classes=classes)

    def step(config: list) -> Step:
        supervision = SizeSupervision(config)

        def run() -> object:
            shapes = torch.tensor([(side, side)] * batch)
            area = unpadded_area(shapes, (side, side), (cells, cells))
            values = supervision(Prediction(logits, area, images), sized)
            return torch.autograd.grad(sum(values.values()), logits)

        return run

    def cross_entropy() -> object:
        return torch.autograd.grad(head.loss_by_feat(logits, masked)["loss_ce"], logits)

    return {BASELINE: cross_entropy} | {name: step(config) for name, config in LOSSES.items()}


def cpu_seconds(step: Step) -> float:
    start = time.process_time()
    step()
    return time.process_time() - start


def peak_bytes(step: Step) -> int:
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        step()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(accumulate(event.nbytes() for event in events))


def compare(title: str, steps: dict[str, Step], rounds: int) -> None:
    names = list(steps)
    times: dict[str, list[float]] = {name: [] for name in names}
    for name in names:
        steps[name]()  # The first step also makes the optimiser's state.
    for turn in range(rounds):
        for name in np.roll(names, turn):
            times[name].append(cpu_seconds(steps[name]))
    for name in names:
        low, middle, high = np.percentile(np.divide(times[BASELINE], times[name]), (0, 50, 100))
        print(
            f"| {title} | {name} | {1000 * np.median(times[name]):.1f} | {middle:.2f} "
            f"({low:.2f} to {high:.2f}) | {peak_bytes(steps[name]) / 2**20:.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=("steps", "losses"))
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--side", type=int, default=256, help="of the 2 images in a training step")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    MMLogger.get_instance("step_cost", log_level="ERROR")
    init_default_scope("mmseg")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print("| Work | Supervision | CPU ms | Speed-up (range) | Peak MiB |\n|---|---|--:|--:|--:|")
    for name, config in STOCK.items() if args.only != "losses" else ():
        compare(f"{name} step", training_steps(config, 2, args.side), args.rounds)
    for classes in (21, 150) if args.only != "steps" else ():
        compare(f"Losses, {classes} classes", loss_steps(classes, 4, 512), args.rounds)


if __name__ == "__main__":
    main()
