"""Methods that run as a series of stages, and go on after the last finished one."""

import hashlib
import json
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

from mmengine import Config, Registry, dist
from mmengine.logging import print_log
from mmengine.runner import Runner

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, write_text

STAGES = Registry("stage", scope="mmseg")
STARTED, FINISHED, RESULTS = "started.json", "finished.json", "results.json"
# How a run is launched, which may change between two attempts at it.
LAUNCH_KEYS = ("work_dir", "launcher", "resume", "env_cfg", "log_level", "stages")

Figures = dict[str, float]
Item = TypeVar("Item")
Kind = TypeVar("Kind", bound="Stage")


@dataclass(frozen=True)
class Job:
    """What a stage works with.

    Attributes:
        cfg: The stage's own copy of the method's config.
        folder: The stage's folder. Its siblings are the earlier stages', by name.
    """

    cfg: Config
    folder: Path
    trainer: Callable[[Config], Runner]

    def train(self, cfg: Config, part: str = "") -> Runner:
        """Train `cfg` in the stage's folder, or in `part` of it, from any checkpoint there."""
        cfg = deepcopy(cfg)
        cfg.pop("stages", None)
        cfg.work_dir = str(self.folder / part)
        return self.trainer(cfg)

    def folder_of(self, stage: str) -> Path:
        return self.folder.parent / stage

    def checkpoint_of(self, stage: str) -> Path:
        """The last checkpoint that an earlier `stage` (or "stage/part") trained."""
        folder = self.folder_of(stage)
        return folder / Path((folder / "last_checkpoint").read_text("utf-8").strip()).name

    def share(self, items: Sequence[Item]) -> Sequence[Item]:
        """This process's part of `items`."""
        return items[dist.get_rank() :: dist.get_world_size()]


class Stage(ABC):
    """An entry of a config's `stages`. Its `name` is that of its folder."""

    def __init__(self, name: str) -> None:
        self.name = name

    def check(self, cfg: Config) -> None:  # noqa: B027  (most stages have nothing to check)
        """Raise an `InputError` for what this stage will lack. It runs before the first stage."""

    def earlier(self, cfg: Config, name: str, kind: type[Kind]) -> Kind:
        """The stage `name`, which must be a `kind` and come before this one."""
        before = takewhile(lambda stage: stage.name != self.name, map(STAGES.build, cfg.stages))
        stages = {stage.name: stage for stage in before}
        if not isinstance(found := stages.get(name), kind):
            raise InputError(
                f"The stage {self.name} needs an earlier {kind.__name__} named {name}. The stages "
                f"before it are {list(stages)}."
            )
        return found

    @abstractmethod
    def run(self, job: Job) -> Figures:
        """Do the work, on every process, and return its scores. A kill may have cut it short."""


@STAGES.register_module()
class TrainStage(Stage):
    """Trains the config itself, with the dotted `options`, and scores it on its validation set."""

    def __init__(self, name: str = "train", options: dict[str, Any] | None = None) -> None:
        super().__init__(name)
        self.options = options or {}

    def configure(self, job: Job) -> Config:
        """The config to train. Subclasses point it at what earlier stages made."""
        job.cfg.merge_from_dict(deepcopy(self.options))
        return job.cfg

    def run(self, job: Job) -> Figures:
        return validation_figures(job.train(self.configure(job)))


def validation_figures(runner: Runner) -> Figures:
    """The scores of a runner that has finished training."""
    scores = runner.message_hub.log_scalars.items()
    return {
        key.removeprefix("val/"): float(history.current())
        for key, history in scores
        if key.startswith("val/") and "time" not in key
    }


def drop_validation(cfg: Config) -> None:
    """Make `cfg` train without scoring."""
    cfg.val_dataloader = cfg.val_evaluator = cfg.val_cfg = None
    (cfg.get("default_hooks", {}).get("checkpoint") or {}).pop("save_best", None)


def run_stages(cfg: Config, trainer: Callable[[Config], Runner], overwrite: bool) -> None:
    """Run the unfinished stages of `cfg`, and write all their figures into its work directory."""
    work_dir = Path(cfg.work_dir)
    stages: list[Stage] = [STAGES.build(stage) for stage in cfg.stages]
    if len({stage.name for stage in stages}) < len(stages):
        raise InputError(f"The config's stages need different names: {[s.name for s in stages]}.")
    folders = [work_dir / stage.name for stage in stages]
    settings = _settings(cfg)
    if not overwrite:
        _check_earlier_work(folders, settings, cfg.resume)
    for stage, folder in zip(stages, folders, strict=True):
        if overwrite or not (folder / FINISHED).exists():
            stage.check(deepcopy(cfg))
    dist.barrier()
    if overwrite and dist.is_main_process():
        (work_dir / RESULTS).unlink(missing_ok=True)
        for folder in reversed(folders):
            if (folder / STARTED).exists():
                shutil.rmtree(folder)

    results: dict[str, Figures] = {}
    for stage, folder, setting in zip(stages, folders, settings, strict=True):
        dist.barrier()
        if not (folder / FINISHED).exists():
            print_log(f"Stage {len(results) + 1} of {len(stages)}: {stage.name}", "current")
            _write(folder / STARTED, setting)
            _write(folder / FINISHED, stage.run(Job(deepcopy(cfg), folder, trainer)))
        results[stage.name] = json.loads((folder / FINISHED).read_bytes())
    _write(work_dir / RESULTS, results)
    print_log(f"All stages are done. {work_dir / RESULTS}: {results}", "current")


def read_results(work_dir: StrPath) -> dict[str, Figures]:
    """Each stage's figures, from a finished run."""
    return json.loads(Path(work_dir, RESULTS).read_bytes())


def _settings(cfg: Config) -> list[str]:
    """For each stage, a digest of the config up to it. So stages can be added to a finished run."""
    shared = {key: value for key, value in cfg.to_dict().items() if key not in LAUNCH_KEYS}
    stages = cfg.to_dict()["stages"]
    texts = (repr((shared, stages[: index + 1])) for index in range(len(stages)))
    return [hashlib.sha256(text.encode()).hexdigest() for text in texts]


def _check_earlier_work(folders: Sequence[Path], settings: Sequence[str], resume: bool) -> None:
    for index, (folder, setting) in enumerate(zip(folders, settings, strict=True)):
        if not (folder / STARTED).exists():
            continue
        if not resume:
            raise InputError(
                f"{folder.parent} holds an earlier run. Pass --resume, another --work-dir or "
                "--overwrite."
            )
        if json.loads((folder / STARTED).read_bytes()) != setting:
            cause = "other settings"
        elif index and not (folders[index - 1] / FINISHED).exists():
            cause = f"an earlier {folders[index - 1].name} stage"
        else:
            continue
        raise InputError(
            f"{folder} was made with {cause}. Delete it to redo that stage, or pass another "
            "--work-dir or --overwrite."
        )


def _write(path: Path, value: object) -> None:
    dist.barrier()
    if dist.is_main_process():
        write_text(path, json.dumps(value, indent=1))
    dist.barrier()
