"""A study's table and curve, beside the figures that the thesis reports."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import mean, stdev

from matplotlib.figure import Figure

from mmseg_volumetric.apis.configs import configs_root
from mmseg_volumetric.apis.study.grid import NO_NOISE, Run
from mmseg_volumetric.files import atomic_path, write_text

Row = tuple[str, ...]  # A run without its seed.


def reported_scores() -> dict[Row, float]:
    """The mIoU that Bashar (2022) reports on VOC 2012."""
    _, *rows = csv.reader((configs_root() / "studies/thesis.csv").read_text("utf-8").splitlines())
    return {tuple(row[:-1]): float(row[-1]) for row in rows}


def write_summary(scores: Mapping[Run, float], folder: Path) -> None:
    text = io.StringIO()
    csv.writer(text).writerow([*Run._fields, "mIoU"])
    csv.writer(text).writerows([*run, f"{score:.2f}"] for run, score in scores.items())
    write_text(folder / "results.csv", text.getvalue())
    rows: dict[Row, list[float]] = defaultdict(list)
    for run, score in scores.items():
        rows[run[:-1]].append(score)
    reported = reported_scores()
    write_text(folder / "table.md", _table(rows, reported))
    if any(row[3] != NO_NOISE for row in rows):
        with atomic_path(folder / "noise.png") as draft:
            _curves({row: mean(values) for row, values in rows.items()}, reported).savefig(draft)


def _table(rows: Mapping[Row, list[float]], reported: Mapping[Row, float]) -> str:
    lines = [
        "Host | Loss | Sizes | Noise | Seeds | mIoU | Thesis, VOC 2012",
        " | ".join(["---"] * 7),
    ]
    for row, values in rows.items():
        spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
        theirs = f"{reported[row]:.2f}" if row in reported else ""
        lines.append(" | ".join([*row, str(len(values)), f"{mean(values):.1f}{spread}", theirs]))
    return "".join(f"| {line} |\n" for line in lines)


def noise_curves(scores: Mapping[Row, float]) -> dict[Row, list[tuple[float, float]]]:
    """For each host, loss, sizes and kind of noise: its percentages and scores, from 0 up."""
    curves: dict[Row, dict[float, float]] = defaultdict(dict)
    for (*setting, noise), score in scores.items():
        if noise != NO_NOISE:
            kind, _, amount = noise.partition(":")
            curves[*setting, kind][100 * float(amount)] = score
            if (*setting, NO_NOISE) in scores:
                curves[*setting, kind][0] = scores[*setting, NO_NOISE]
    return {key: sorted(points.items()) for key, points in curves.items()}


def _curves(scores: Mapping[Row, float], reported: Mapping[Row, float]) -> Figure:
    ours, theirs = noise_curves(scores), noise_curves(reported)
    hosts = list(dict.fromkeys(key[0] for key in ours))
    figure = Figure((5 * len(hosts), 3.4), layout="constrained")
    for host, axes in zip(hosts, figure.subplots(1, len(hosts), squeeze=False)[0], strict=True):
        for key in (key for key in ours if key[0] == host):
            (line,) = axes.plot(*zip(*ours[key], strict=True), "o-", label=", ".join(key[1:]))
            if key in theirs:
                axes.plot(*zip(*theirs[key], strict=True), ":", color=line.get_color())
        if plain := scores.get((host, "plain", "tags", NO_NOISE)):
            axes.axhline(plain, color="grey", linewidth=1, label="tags alone")
        axes.plot([], ":", color="grey", label="the thesis, on VOC 2012")
        axes.set(title=host, xlabel="Noise (% of the sizes)", ylabel="mIoU", ylim=(0, None))
        axes.legend(fontsize="small", loc="lower left")
    return figure
