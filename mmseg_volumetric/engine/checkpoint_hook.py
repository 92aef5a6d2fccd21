"""Checkpoints that survive a kill."""

import os
import re
from pathlib import Path
from typing import Any

from mmengine.dist import all_gather_object, is_main_process
from mmengine.fileio import LocalBackend, register_backend
from mmengine.hooks import CheckpointHook
from mmengine.runner import Runner
from mmseg.registry import HOOKS

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import DRAFT_PATTERN, StrPath, atomic_path

POINTER = "last_checkpoint"


@register_backend("atomic", force=True)
class AtomicBackend(LocalBackend):
    """Writes a file whole or not at all, and only notes the files to remove, in `outdated`."""

    def __init__(self) -> None:
        self.outdated: set[Path] = set()

    def put(self, obj: bytes, filepath: StrPath) -> None:
        with atomic_path(filepath) as draft, draft.open("wb") as file:
            file.write(obj)
            file.flush()
            os.fsync(file.fileno())

    def remove(self, filepath: StrPath) -> None:
        self.outdated.add(Path(filepath))


@HOOKS.register_module()
class AtomicCheckpointHook(CheckpointHook):
    """A `CheckpointHook` for local folders that always leaves a checkpoint to resume from.

    MMEngine's removes the old checkpoint first, writes the new one in place, and finds it again
    by an absolute path. This one takes the same arguments.
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | dict(backend_args=dict(backend="atomic")))

    def before_run(self, runner: Runner) -> None:
        if not runner._resume:
            return
        work_dir = Path(runner.work_dir)
        # A `load_from` elsewhere is where the run began, and the run has gone on since.
        if runner._load_from and Path(runner._load_from).resolve().parent == work_dir.resolve():
            return
        latest = self._latest(work_dir)
        if len(set(all_gather_object(latest and latest.name))) > 1:
            raise InputError(
                f"The processes see different checkpoints in {work_dir}. Use a --work-dir that "
                "all nodes share, or copy it from the first node to the others."
            )
        if latest:
            runner._load_from = self.last_ckpt = str(latest)

    def _latest(self, work_dir: Path) -> Path | None:
        folder = Path(self.out_dir, work_dir.name) if self.out_dir else work_dir
        pointer = work_dir / POINTER
        named = Path(pointer.read_text().strip() if pointer.exists() else "")
        for path in (folder / named.name, named):
            if path.is_file():
                return path
        # A kill can leave the pointer empty or missing, but every checkpoint is whole.
        pattern = r"(\d+)".join(map(re.escape, re.split(r"\{.*\}", self.filename_tmpl)))
        matches = filter(None, (re.fullmatch(pattern, path.name) for path in folder.glob("*")))
        if newest := max(matches, key=lambda match: int(match[1]), default=None):
            return folder / newest.string
        if pointer.exists():
            raise InputError(
                f"{pointer} names the checkpoint '{named}', which is gone. Put it back, or start "
                "again with --overwrite."
            )
        return None

    def before_train(self, runner: Runner) -> None:
        super().before_train(runner)
        if is_main_process():
            for draft in Path(self.out_dir).glob(f"{DRAFT_PATTERN}.pth"):
                draft.unlink()
        # In a moved or copied folder, these paths still lead to the old place.
        for key, path in _best_checkpoints(runner).items():
            here = str(Path(self.out_dir, path.name))
            runner.message_hub.update_info(key, here)
            if key == "best_ckpt":
                self.best_ckpt_path = here
            elif hasattr(self, "best_ckpt_path_dict"):
                self.best_ckpt_path_dict[key.removeprefix("best_ckpt_")] = here
        _keep_sampler_seed(runner)

    def _save_checkpoint(self, runner: Runner) -> None:
        super()._save_checkpoint(runner)
        self._remove_outdated(runner)

    def _save_best_checkpoint(self, runner: Runner, metrics: dict) -> None:
        super()._save_best_checkpoint(runner, metrics)
        self._remove_outdated(runner)

    def _remove_outdated(self, runner: Runner) -> None:
        # A repeated validation can write a best checkpoint under the name that it has just noted.
        for path in self.file_backend.outdated - set(_best_checkpoints(runner).values()):
            path.unlink(missing_ok=True)
        self.file_backend.outdated.clear()


def _best_checkpoints(runner: Runner) -> dict[str, Path]:
    info = runner.message_hub.runtime_info
    return {key: Path(path) for key, path in info.items() if key.startswith("best_ckpt")}


def _keep_sampler_seed(runner: Runner) -> None:
    """MMEngine seeds the sampler before it reads a checkpoint, by default at random."""
    sampler = runner.train_dataloader.batch_sampler.sampler
    if hasattr(sampler, "seed"):
        sampler.seed = runner.message_hub.get_info("sampler_seed", sampler.seed)
        runner.message_hub.update_info("sampler_seed", sampler.seed)
