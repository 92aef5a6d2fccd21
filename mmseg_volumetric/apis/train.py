"""Training an MMSeg config."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.error import URLError
from uuid import uuid4

from mmengine import Config
from mmengine.dist import is_distributed, master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmengine.runner import runner as runner_module
from mmseg.registry import RUNNERS

from mmseg_volumetric.apis import configs
from mmseg_volumetric.apis.conversion import convert
from mmseg_volumetric.apis.data import Data
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.methods.stages import run_stages

CHECKPOINT_FILES = ("iter_*.pth", "epoch_*.pth", "best_*.pth", "last_checkpoint")


def train(
    config: StrPath | Config,
    data: Data | None = None,
    validation: Data | None = None,
    *,
    input_size: Sequence[int] | None = None,
    keep_crop: bool = False,
    data_root: StrPath | None = None,
    work_dir: StrPath | None = None,
    resume: bool = False,
    overwrite: bool = False,
    amp: bool = False,
    launcher: str = "none",
    cfg_options: Mapping[str, Any] | None = None,
) -> Runner | None:
    """`convert` a config and train it. The work directory gets the converted config.

    A config with `stages` has no one runner to return. Its scores go into results.json.

    Args:
        resume: Go on from the latest checkpoint in `work_dir`, if there is one.
        overwrite: Delete the checkpoints of an earlier run in `work_dir`.
    """
    cfg = convert(
        config,
        data,
        validation,
        input_size=input_size,
        keep_crop=keep_crop,
        data_root=data_root,
        cfg_options=cfg_options,
    )
    cfg.work_dir = configs.config_path(work_dir or configs.default_work_dir(cfg))
    cfg.launcher, cfg.resume = launcher, resume or cfg.get("resume", False)
    if cfg.resume and overwrite:
        raise InputError("Pass --resume or --overwrite, not both.")
    if amp:
        _use_amp(cfg)
    if not cfg.get("stages"):
        return _train(cfg, overwrite)
    if launcher != "none" and not is_distributed():
        runner_module.init_dist(launcher, **cfg.get("env_cfg", {}).get("dist_cfg", {}))
    run_stages(cfg, _train_stage, overwrite)
    return None


def _train_stage(cfg: Config) -> Runner:
    cfg = configs.load_config(cfg)
    # MMEngine would take a `load_from` for the checkpoint to resume from.
    cfg.resume = Path(cfg.work_dir, "last_checkpoint").exists()
    if cfg.resume:
        cfg.load_from = None
    cfg.experiment_name = uuid4().hex  # Runners with one name would share their state.
    return _train(cfg, overwrite=not cfg.resume)


def _train(cfg: Config, overwrite: bool) -> Runner:
    earlier = _earlier_checkpoints(Path(cfg.work_dir), cfg.resume, overwrite)
    runner = RUNNERS.build(cfg) if "runner_type" in cfg else Runner.from_cfg(cfg)
    runner.register_hook(_DeleteFiles(earlier))
    runner.register_hook(_SayChanges())
    try:
        runner.train()
    except URLError as error:
        raise InputError(
            f"Cannot download the pretrained weights: {error.reason}. Set the config's "
            "`pretrained` or `init_cfg` to a local file or to None, as in "
            "--cfg-options model.pretrained=None."
        ) from error
    return runner


def _use_amp(cfg: Config) -> None:
    kind = cfg.optim_wrapper.get("type", "OptimWrapper")
    if kind not in ("OptimWrapper", "AmpOptimWrapper"):
        raise InputError(f"--amp replaces an OptimWrapper, but the config has a {kind}.")
    cfg.optim_wrapper.type = "AmpOptimWrapper"


def _earlier_checkpoints(work_dir: Path, resume: bool, overwrite: bool) -> list[Path]:
    """The files that this run replaces, if it may."""
    found = [path for pattern in CHECKPOINT_FILES for path in work_dir.glob(pattern)]
    if resume and not all(path.name.startswith("best_") for path in found):
        return []
    if found and not overwrite:
        cure = "A best checkpoint cannot be resumed. Pass" if resume else "Pass --resume,"
        raise InputError(
            f"{work_dir} holds an earlier run. {cure} another --work-dir or --overwrite."
        )
    return found


class _DeleteFiles(Hook):
    """Deletes an earlier run's checkpoints, but only once the new run has passed its checks."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    @master_only
    def before_train(self, runner: Runner) -> None:
        for path in self.paths:
            path.unlink()


class _SayChanges(Hook):
    """Logs the conversion last, where MMEngine's long account of the set-up cannot bury it."""

    priority = "LOWEST"

    def before_train(self, runner: Runner) -> None:
        if lines := "".join(f"\n  {change}" for change in runner.cfg.get("conversion", ())):
            runner.logger.info(f"Changes to the config, saved in {runner.work_dir}:{lines}")
