"""Convert every config in MMSeg's wheel, and train one of each family for two steps.

    python benchmarks/stock_configs.py [--only FAMILY ...]

It needs no data and downloads nothing. The first batch mixes a mask, sizes and tags; the second
has no mask. The table also shows the families that earlier calls left in --out.
"""

import argparse
import gc
import json
import math
import sys
import traceback
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from mmengine import Config, load
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from PIL import Image

from mmseg_volumetric import Data, InputError, convert, train
from mmseg_volumetric.apis.conversion import stock_configs
from mmseg_volumetric.apis.data import nodes, type_name
from mmseg_volumetric.files import write_text

SIDE = 64
# LR-ASPP pools over 49 cells at stride 8.
SIDES = {"mobilenet_v3": 400}
# SETR-MLA holds a class token that it never reads, so not even masks give that a gradient.
PASSED_OVER = ("setr_vit-l_mla", "setr_vit-l-mla")
TABLE = """image,sky,grass,road
1,25%,rest,0
2,20-30%,rest,<5%
3,yes,yes,no
4,25%,rest,0
5,10-20%,40%,rest
6,yes,?,no
"""


def make_data(root: Path) -> Data:
    """Six noisy images, tall and wide, of which only the first has a mask."""
    (root / "masks").mkdir()
    (root / "images").mkdir()
    for number in range(1, 7):
        shape = (60, 48) if number % 3 == 2 else (48, 60)
        pixels = np.random.default_rng(number).integers(0, 256, (*shape, 3), np.uint8)
        Image.fromarray(pixels).save(root / f"images/{number}.png")
    mask = np.repeat(np.uint8([0, 1, 1, 2]), 12 * 60).reshape(48, 60)
    Image.fromarray(mask).save(root / "masks/1.png")
    write_text(root / "sizes.csv", TABLE)
    return Data(root / "images", root / "sizes.csv", root / "masks")


def lightest(paths: list[Path]) -> Path:
    """The config with the least training memory, as MMSeg's model index gives it."""
    index = paths[0].with_name("metafile.yaml")
    memory = {
        Path(model["Config"]).name: model["Metadata"].get("Memory (GB)") or math.inf
        for model in (load(index)["Models"] if index.exists() else [])
    }
    paths = [path for path in paths if not path.name.startswith(PASSED_OVER)]
    return min(paths, key=lambda path: memory.get(path.name, math.inf))


@HOOKS.register_module()
class GradientCheck(Hook):
    """Records, for each step, the parts of the model that got no gradient above zero."""

    def before_train(self, runner) -> None:
        self.model, self.silent = runner.model, []
        runner.optim_wrapper.optimizer.register_step_pre_hook(self.check)

    def check(self, *_) -> None:
        moved = defaultdict(bool)
        for name, weight in self.model.named_parameters():
            if weight.requires_grad:
                assert weight.grad is not None, f"{name} is not in the graph"
                largest = weight.grad.abs().max()
                assert largest.isfinite(), f"{name} has a gradient that is not finite"
                moved[".".join(name.split(".")[:2])] |= bool(largest)
        self.silent.append({part for part, flag in moved.items() if not flag})


def take_steps(cfg: Config, work_dir: Path) -> str:
    """Train and validate. Return a remark, or raise."""
    for node in nodes(cfg.model):
        node.pop("pretrained", None)
        if type_name(node.get("init_cfg")) == "Pretrained":
            node["init_cfg"] = None
    for loader in (cfg.train_dataloader, cfg.val_dataloader):
        loader.update(num_workers=0, persistent_workers=False)
    cfg.train_dataloader.update(batch_size=3, sampler=dict(type="InfiniteSampler", shuffle=False))
    cfg.val_dataloader.dataset.limit = 1
    cfg.train_cfg.update(max_iters=2, val_interval=2)
    cfg.default_hooks.checkpoint, cfg.randomness = None, dict(seed=0)
    cfg.custom_hooks.append(dict(type="GradientCheck"))
    hooks = train(cfg, work_dir=work_dir).hooks
    mixed, unmasked = next(hook for hook in hooks if isinstance(hook, GradientCheck)).silent
    assert not mixed & unmasked, f"no gradient in {', '.join(sorted(mixed & unmasked))}"
    return f"Only masks teach {', '.join(sorted(unmasked))}" if unmasked else ""


def sweep(family: str, paths: list[Path], data: Data, work_dir: Path) -> dict:
    converted, reasons = [], Counter()
    for path in paths:
        try:
            convert(path, data)
            converted.append(path)
        except InputError as error:
            reasons[str(error)] += 1
    notes = [f"{count} refused: {reason}" for reason, count in reasons.items()]
    trained = None
    if converted:
        path, side = lightest(converted), SIDES.get(family, SIDE)
        try:
            notes.append(take_steps(convert(path, data, input_size=(side, side)), work_dir))
            trained = path.stem
        except InputError as error:
            notes.append(str(error))
        except Exception as error:  # One fault must not hide the other families.
            traceback.print_exc(file=sys.stdout)
            notes.append(f"FAILED: {error!r}")
    return dict(configs=len(paths), converted=len(converted), trained=trained, notes=notes)


def table(results: dict[str, dict]) -> str:
    lines = ["| Family | Converted | Trained | Remarks |", "|---|---|---|---|"]
    for family, row in results.items():
        cells = family, f"{row['converted']}/{row['configs']}", row["trained"] or "no"
        lines.append(f"| {' | '.join(cells)} | {' '.join(filter(None, row['notes']))} |")
    converted, configs, trained = (
        sum(row[key] if key != "trained" else bool(row[key]) for row in results.values())
        for key in ("converted", "configs", "trained")
    )
    summary = (
        f"{converted} of {configs} configs convert; {trained} of {len(results)} families train."
    )
    return "\n".join([*lines, "", summary])


def main() -> None:
    families = defaultdict(list)
    for path in stock_configs().values():
        families[path.parent.name].append(path)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=families, metavar="FAMILY")
    parser.add_argument("--out", type=Path, default="work_dirs/stock_configs")
    args = parser.parse_args()

    args.out.mkdir(parents=True, exist_ok=True)
    log = args.out / "sweep.log"
    with TemporaryDirectory() as folder, log.open("a") as file, redirect_stdout(file):
        data = make_data(Path(folder))
        for family in args.only or families:
            row = sweep(family, families[family], data, Path(folder, family))
            write_text(args.out / f"{family}.json", json.dumps(row))
            print(family, row["trained"], *row["notes"], file=sys.stderr)
            gc.collect()
    results = {path.stem: load(path) for path in sorted(args.out.glob("*.json"))}
    print(table(results))
    if failed := [family for family, row in results.items() if "FAILED" in str(row["notes"])]:
        raise SystemExit(f"Failed: {' '.join(failed)}. See {log}.")


if __name__ == "__main__":
    main()
