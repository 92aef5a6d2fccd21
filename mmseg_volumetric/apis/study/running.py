"""Running a study."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from mmengine import Config
from mmengine.logging import print_log

from mmseg_volumetric.apis.configs import configs_root, load_config
from mmseg_volumetric.apis.conversion import convert
from mmseg_volumetric.apis.data import Data, type_name
from mmseg_volumetric.apis.study.grid import LOSSES, MOMENTA, Definition, Run, read_definition
from mmseg_volumetric.apis.study.summary import write_summary
from mmseg_volumetric.apis.study.tables import table_for
from mmseg_volumetric.apis.train import train
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.methods.stages import RESULTS, STAGES, read_results


def study(
    definition: StrPath,
    data_root: StrPath,
    output: StrPath,
    *,
    parts: Sequence[str] = (),
    hosts: Sequence[str] = (),
    losses: Sequence[str] = (),
    seeds: Sequence[int] = (),
    amp: bool = False,
    cfg_options: Mapping[str, Any] | None = None,
) -> dict[Run, float]:
    """Finish the chosen runs of a study, and return the scores of all finished runs in `output`.

    It also writes results.csv, table.md and noise.png there. Several processes may share `output`.

    Args:
        definition: "small", "full" or a TOML file.
        data_root: Pascal VOC, with the training masks that the sizes are simulated from.
        parts, hosts, losses: Run only these; by default, all.
        seeds: Run each row with these seeds, in place of the definition's.
        cfg_options: Dotted keys and their values, for every run.
    """
    plan, root, output = read_definition(definition), Path(data_root).expanduser(), Path(output)
    configs = {}
    for run in plan.runs(parts, hosts, losses, seeds):
        data = Data(sizes=table_for(run, root, output / "tables"))
        configs[run] = convert(_config(plan, run), data, data_root=root, cfg_options=cfg_options)
    for host, cfg in {run.host: cfg for run, cfg in configs.items()}.items():
        _check_stages(cfg, plan.scores[host])

    (output / "runs").mkdir(exist_ok=True)
    for number, (run, cfg) in enumerate(configs.items(), 1):
        lock = FileLock(output / "runs" / f".{run.name}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            print_log(f"Another process is at work on {run.name}.", "current")
            continue
        try:
            print_log(f"Run {number} of {len(configs)}: {run.name}", "current")
            # For a finished run, this only checks that it had the same settings.
            train(cfg, work_dir=output / "runs" / run.name, resume=True, amp=amp)
        finally:
            lock.release()
        _summarise(plan, output)
    return _summarise(plan, output)


def _config(plan: Definition, run: Run) -> Config:
    cfg = load_config(plan.config_of(run))
    if run.loss == "recipe":
        recipe = Config.fromfile(configs_root() / "_base_/losses/recipe.py")
        cfg.model.size_losses = recipe.model.size_losses
    if unwanted := LOSSES[run.loss][1]:
        kept = [loss for loss in cfg.model.size_losses if type_name(loss) != unwanted]
        if len(kept) == len(cfg.model.size_losses):
            raise InputError(f"{run.loss} takes {unwanted} out of {cfg.filename}, which has none.")
        cfg.model.size_losses = kept
    if run.sizes in MOMENTA:
        hook = dict(type="SizeEstimationHook", momentum=MOMENTA[run.sizes])
        cfg.custom_hooks = [*cfg.custom_hooks, hook]
    cfg.merge_from_dict({"randomness.seed": run.seed})
    return cfg


def _check_stages(cfg: Config, score: str) -> None:
    """Find what a host lacks now, and not once the hosts before it have trained."""
    stages = [STAGES.build(stage) for stage in cfg.get("stages", ())]
    if score.partition(".")[0] not in [stage.name for stage in stages]:
        raise InputError(f"The score {score} names none of the `stages` of {cfg.filename}.")
    for stage in stages:
        stage.check(deepcopy(cfg))


def _summarise(plan: Definition, output: Path) -> dict[Run, float]:
    """Write the summary of every finished run, whatever its seed, and return their scores."""
    seeds = {path.name.rpartition("-")[2] for path in output.glob("runs/*")}
    scores = {}
    for run in plan.runs(seeds=sorted(int(seed) for seed in seeds if seed.isdecimal())):
        folder = output / "runs" / run.name
        if (folder / RESULTS).exists():
            stage, _, figure = plan.scores[run.host].partition(".")
            figures = read_results(folder).get(stage, {})
            if figure not in figures:
                raise InputError(f"{folder / RESULTS} has no {figure} for the stage {stage}.")
            scores[run] = figures[figure]
    write_summary(scores, output)
    return scores
