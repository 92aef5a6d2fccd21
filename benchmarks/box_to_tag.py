"""The tables of docs/methods/box_to_tag.md: the small Box-to-Tag config and its baselines.

    python benchmarks/box_to_tag.py data/VOCdevkit/VOC2007

Run it again to go on after an interruption. Segmenters are scored at their last step.
"""

import argparse
import json
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path

import numpy as np
from box_to_tag_grabcut import BEST_SEED, grabcut
from mmengine import Config

from mmseg_volumetric import convert, train
from mmseg_volumetric.files import write_text
from mmseg_volumetric.images import read_image
from mmseg_volumetric.methods.box_to_tag.dataset import PixelBox, box_training_set
from mmseg_volumetric.methods.box_to_tag.scoring import score_boxes
from mmseg_volumetric.methods.pseudo_masks import true_masks
from mmseg_volumetric.methods.stages import STAGES, read_results

BASELINES: dict[str, Callable[[np.ndarray, PixelBox], np.ndarray]] = {
    "Filled boxes": lambda image, box: np.ones(box.shape, bool),
    "GrabCut": grabcut,
    "GrabCut with a seed": partial(grabcut, seed=BEST_SEED),
    "GrabCut with a seed at 80 pixels": partial(grabcut, seed=BEST_SEED, side=80),
}
# Row: (stage, its changes to the shipped nets)
NETS = {
    "Base loss": ("base_nets", dict(loss=dict(tight=False, negatives=False))),
    "+T": ("tight_nets", dict(loss=dict(negatives=False))),
    "+T+N, not snapped to edges": ("unsnapped_nets", dict(edge_weight=0)),
}
RULES = {"overlap-void": "void", "overlap-back-void": "back_void"}


def add_comparisons(cfg: Config) -> None:
    """Append the stages that the shipped config leaves out."""
    shipped = {stage.get("name"): stage for stage in cfg.stages}
    for name, changes in NETS.values():
        nets = deepcopy(cfg.stages[1])
        nets.update(changes, name=name)  # A ConfigDict merges the dicts inside it.
        cfg.stages += [nets, dict(type="ScoreBoxesStage", name=f"{name}_score", nets=name)]
    crf = dict(model=shipped["back_void_then_crf"].options.model)
    cfg.stages += [dict(shipped[name], name=f"{name}_crf", options=crf) for name in RULES.values()]


def baseline_score(name: str, cfg: Config, out: Path) -> float:
    path = out / f"{name.lower().replace(' ', '_')}.json"
    if not path.exists():

        def segment(entry: dict, indices: list[int]) -> list[np.ndarray]:
            image = read_image(entry["img_path"])
            return [BASELINES[name](image, entry["boxes"][index]) for index in indices]

        dataset, min_side = box_training_set(cfg), STAGES.build(cfg.stages[1]).min_side
        figures = score_boxes(segment, dataset, true_masks(dataset, "SegmentationClass"), min_side)
        write_text(path, json.dumps(figures, indent=1))
    return json.loads(path.read_bytes())["F_beta"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("voc", help="the folder that holds JPEGImages and Annotations")
    parser.add_argument("--out", type=Path, default="work_dirs/box_to_tag_benchmark")
    args = parser.parse_args()
    cfg = convert("box_to_tag_back_void_small_voc", data_root=args.voc)
    add_comparisons(cfg)
    train(cfg, work_dir=args.out, resume=True)
    results = read_results(args.out)

    scores = {name: baseline_score(name, cfg, args.out) for name in BASELINES}
    scores |= {row: results[f"{name}_score"]["F_beta"] for row, (name, _) in NETS.items()}
    scores["+T+N"] = results["nets_score"]["F_beta"]
    print(f"\n| {results['nets_score']['boxes']} clean boxes | Mean F-beta |\n|---|---|")
    for row, score in scores.items():
        print(f"| {row} | {score:.1f} |")
    print("\n| Rule | Pseudo masks | Void | Val | CRF loss | CRF loss later | Fine-tuned |")
    print("|---" * 7 + "|")
    for rule, name in RULES.items():
        masks = results[f"{name}_score"]
        runs = [name, f"{name}_crf", f"{name}_then_crf", "fine_tune" if name == "void" else ""]
        cells = [f"{results[run]['mIoU']:.1f}" if run in results else "" for run in runs]
        print(f"| {rule} | {masks['mIoU']:.1f} | {masks['void']:.1f}% | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
