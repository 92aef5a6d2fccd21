from math import nan

import pytest
import torch

from mmseg_volumetric.engine import SizeErrorMetric, size_metric
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.size_error import size_errors

TAGGED, UNKNOWN, ABSENT = (0, 1, nan, 1), (0, 1, nan, 0), (0, 0, 0, 0)


@pytest.fixture
def score(monkeypatch):
    """Score one image from its pixel counts and labels. Gives the metrics and the log."""
    lines = []
    monkeypatch.setattr(size_metric, "print_log", lambda line, *_: lines.append(line))

    def run(counts, row):
        lower, upper, target, present = torch.tensor(row, dtype=torch.float32).T
        sizes = SizeLabels(lower, upper, target, present.bool())._asdict()
        mask = dict(data=torch.arange(3).repeat_interleave(torch.tensor(counts)))
        metric = SizeErrorMetric()
        metric.dataset_meta = dict(classes=("background", "cat", "dog"))
        metric.process(None, [dict(pred_sem_seg=mask, gt_sizes=sizes), dict(pred_sem_seg=mask)])
        return metric.evaluate(2), "\n".join(lines)

    return run


def test_errors_match_hand_values(score):
    metrics, log = score([50, 50, 0], [(0.7, 0.9, 0.8, 1), (0.1, 0.3, 0.2, 1), ABSENT])
    # The dog is in neither the label nor the prediction, so it is left out of the mean.
    assert metrics["size_error"] == pytest.approx(100 * (0.3 / 0.8 + 0.3 / 0.5) / 2)
    assert metrics["size_outside"] == pytest.approx(20 + 20)
    assert "collapsed" not in log and "never" not in log


def test_unknown_cells_are_not_scored(score):
    metrics, _ = score([50, 25, 25], [(0.25, 0.25, 0.25, 1), UNKNOWN, UNKNOWN])
    assert metrics["size_error"] == pytest.approx(50)


def test_a_collapse_is_named_even_with_tags_alone(score):
    metrics, log = score([100, 0, 0], [TAGGED, TAGGED, ABSENT])
    assert metrics["size_error"] == pytest.approx(50)
    assert "collapsed: it predicts 'background'" in log


def test_rightly_tiny_objects_are_no_collapse(score):
    _, log = score([999, 1, 0], [(0.99, 1, 0.999, 1), (0, 0.002, 0.001, 1), ABSENT])
    assert "collapsed" not in log


def test_a_vanished_class_is_named(score):
    _, log = score([50, 50, 0], [TAGGED] * 3)
    assert "never predicted: dog" in log


def test_a_tiny_class_is_not_scored_against_the_middle_of_its_range():
    under_a_tenth = SizeLabels(*(torch.tensor([[value] * 3]) for value in (0.0, 0.1, 0.05, True)))
    errors = size_errors(torch.tensor([[0.01, 0.2, 0.0]]), under_a_tenth)
    assert errors.relative.tolist() == pytest.approx([0, 0.5, 1])
