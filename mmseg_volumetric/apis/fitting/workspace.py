"""The run folder while `fit` is at work in it."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine import Config, dist

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.runs.folder import RECORD, WORK


def check_output(folder: Path, overwrite: bool) -> None:
    if (folder / RECORD).exists():
        if not overwrite:
            raise InputError(f"{folder} holds a finished run. Choose another, or pass --overwrite.")
    elif folder.exists() and not (folder / WORK).is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Choose a new or empty folder for the run.")


@contextmanager
def workspace(folder: Path) -> Iterator[Path]:
    """Yield the hidden folder for unfinished work, and delete it once the work is done."""
    work = folder / WORK
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / f"{dist.get_rank()}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another `fit` is at work in {folder}.") from None
    try:
        yield work
    finally:
        lock.release()
    dist.barrier()
    if dist.is_main_process():
        shutil.rmtree(work)


def job_folder(work: Path, configs: Mapping[str, Config], *inputs: object) -> Path:
    """A folder named by all that decides the result, so that only the same job resumes from it."""
    job = repr(([config.to_dict() for config in configs.values()], inputs))
    return work / hashlib.sha256(job.encode()).hexdigest()[:16]
