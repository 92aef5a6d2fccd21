"""Validation without masks."""

import logging
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.evaluator import BaseMetric
from mmengine.logging import print_log
from mmseg.registry import METRICS
from prettytable import PrettyTable

from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.size_error import SizeErrors, size_errors

# A collapse: the classes beside the largest get less than this part of their labelled area.
COLLAPSE_RATIO = 0.1


@METRICS.register_module()
class SizeErrorMetric(BaseMetric):
    """Compares the class shares of predicted masks with the size table. Lower is better.

    `size_error` is the mean of the classes' relative errors, in percent. `size_outside` is the
    distance outside the labelled bounds, summed over classes, in percent of the image.
    """

    default_prefix = ""

    def process(self, data_batch: Any, data_samples: Sequence[dict]) -> None:
        classes = len(self.dataset_meta["classes"])
        for sample in data_samples:
            # One result for each sample: MMEngine drops a distributed sampler's padding by count.
            row = None
            if "gt_sizes" in sample:
                mask = sample["pred_sem_seg"]["data"].flatten().long()
                shares = mask.bincount(minlength=classes) / len(mask)
                row = [shares, *(sample["gt_sizes"][field] for field in SizeLabels._fields)]
            self.results.append(row)

    def compute_metrics(self, results: list) -> dict[str, float]:
        shares, *labels = map(torch.stack, zip(*filter(None, results), strict=True))
        errors = size_errors(shares, SizeLabels(*labels))
        classes = self.dataset_meta["classes"]
        titles = "Predicted %", "Labelled %", "Distance %", "Outside %", "Error %"
        table = PrettyTable(["Class", *titles])
        for name, values in zip(classes, torch.stack(errors, 1).tolist(), strict=True):
            table.add_row([name, *(f"{100 * value:.2f}" for value in values)])
        print_log(f"Sizes of the predicted masks:\n{table}", "current")
        if warning := collapse_warning(errors, classes):
            print_log(warning, "current", logging.WARNING)
        return {
            "size_error": 100 * errors.relative.nanmean().item(),
            "size_outside": 100 * errors.outside.sum().item(),
        }


def collapse_warning(errors: SizeErrors, classes: Sequence[str]) -> str | None:
    """Say in plain words if one class has swallowed the others, or some have vanished."""
    largest = int(errors.predicted.argmax())
    others = torch.arange(len(classes)) != largest
    if errors.predicted[others].sum() < COLLAPSE_RATIO * errors.labelled[others].sum():
        return (
            f"The model has collapsed: it predicts '{classes[largest]}' almost everywhere, "
            f"though the table gives other classes {errors.labelled[others].sum():.1%} of an "
            "image. Early in training this may pass; otherwise lower the learning rate."
        )
    vanished = ((errors.predicted == 0) & (errors.labelled > 0)).tolist()
    if names := [name for name, gone in zip(classes, vanished, strict=True) if gone]:
        return f"These classes are in the table but never predicted: {', '.join(names)}."
    return None
