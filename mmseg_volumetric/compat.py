"""Workarounds that let MMSeg 1.2 run on current PyTorch. Importing this module applies them.

Import it before `mmseg`. Each workaround acts only where its fault exists.
"""

import atexit
import gc
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.metadata import distributions
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import patch

import mmcv
import mmengine
import numpy as np
import torch
from mmengine.config import config as config_module
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.device import get_device
from mmengine.dist import init_dist, master_only
from mmengine.logging import HistoryBuffer
from mmengine.model import is_model_wrapper, revert_sync_batchnorm
from mmengine.optim.optimizer import amp_optimizer_wrapper
from mmengine.runner import Runner
from mmengine.runner import runner as runner_module

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import write_text
from mmseg_volumetric.functional.precision import fast_dtype

MMCV_RANGE = "mmcv>=2.0.0rc4,<=2.2.0"


def _import_mmseg() -> None:
    """MMSeg refuses MMCV 2.2.0, which works, and is conda-forge's one build for current PyTorch."""
    version = mmcv.__version__
    try:
        with patch.object(mmcv, "__version__", "2.1.0" if version == "2.2.0" else version):
            import_module("mmseg")
    except AssertionError:  # Its message leaves out the upper limit.
        raise InputError(
            f"MMSegmentation does not run on MMCV {version} with MMEngine {mmengine.__version__}. "
            f"Install '{MMCV_RANGE}' and 'mmengine>=0.10.7,<1'."
        ) from None


def _stand_in_for_compiled_ops() -> None:
    """MMSeg imports `mmcv.ops`, which needs `mmcv._ext`, although few models call it."""

    def refuse(name: str, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError(
            f"This model calls MMCV's compiled operator {name}, which mmcv-lite lacks. Replace "
            f"mmcv-lite with a compiled '{MMCV_RANGE}' (conda-forge has builds)."
        )

    def look_up(name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)
        return partial(refuse, name)

    # A spec with no loader keeps MMEngine's `mmcv_full_available()` false.
    module = module_from_spec(ModuleSpec("mmcv._ext", loader=None))
    module.__dict__["__getattr__"] = look_up
    sys.modules["mmcv._ext"] = module


def _find_config_packages_by_module() -> None:
    """`mmseg::` bases need `pkg_resources`, which setuptools 82 removed, and miss renamed forks."""
    modules = {package: module for module, package in MODULE2PACKAGE.items()}

    def is_installed(package: str) -> bool:
        return find_spec(modules.get(package, package)) is not None

    def get_installed_path(package: str) -> str:
        spec = find_spec(modules.get(package, package))
        assert spec and spec.submodule_search_locations
        return spec.submodule_search_locations[0]

    config_module.is_installed = is_installed
    config_module.get_installed_path = get_installed_path


def _allow_mmengine_checkpoints() -> None:
    """Torch 2.6+ unpickles listed types only, and MMEngine's checkpoints hold its log history."""

    # The history pickles its methods through `getattr`. The real one would open up any object.
    def history_statistic(owner: object, name: str) -> Any:
        if owner is not HistoryBuffer or name not in ("min", "max", "mean", "current"):
            raise InputError(f"The checkpoint asks for {owner!r}.{name}, which is unsafe to load.")
        return getattr(HistoryBuffer, name)

    kinds = HistoryBuffer, np.ndarray, np.dtype, *{type(np.dtype(c)) for c in "?bBhHiIlLqQefd"}
    # Listed with their names, they outlast another library's `safe_globals` block for these types.
    allowed: list[Any] = [(kind, f"{kind.__module__}.{kind.__qualname__}") for kind in kinds]
    allowed.append((history_statistic, "builtins.getattr"))
    builders: list[Any] = [np.empty(0).__reduce__()[0], np.float64().__reduce__()[0]]
    for module in ("numpy.core.multiarray", "numpy._core.multiarray"):  # NumPy 1 and 2
        allowed += [(builder, f"{module}.{builder.__name__}") for builder in builders]
    torch.serialization.add_safe_globals(allowed)


def _save_configs_whole() -> None:
    """The runner empties its saved config before formatting it, and a resume may need that file."""

    @master_only
    def dump_config(runner: Runner) -> None:
        name = Path(runner.cfg.filename or f"{runner.timestamp}.py").name
        write_text(Path(runner.work_dir, name), runner.cfg.dump())

    Runner.dump_config = dump_config


def _allow_amp_on_cpu() -> None:
    """`AmpOptimWrapper` asserts an accelerator, though its autocast works on a CPU in bfloat16."""
    amp_optimizer_wrapper.is_cuda_available = lambda: True
    # bfloat16 has the range of float32, so the loss needs no scaling.
    amp_optimizer_wrapper.GradScaler = partial(torch.amp.GradScaler, "cpu", enabled=False)
    if fast_dtype(torch.device("cpu")) == torch.float32:
        del amp_optimizer_wrapper.AmpOptimWrapper.optim_context


def _allow_launchers_on_cpu() -> None:
    """The launchers select a CUDA device even for gloo; SyncBN and `device_ids` need a GPU."""
    wrap_model = Runner.wrap_model

    def init_gloo(launcher: str, backend: str = "gloo", **kwargs: Any) -> None:
        with patch.object(torch.cuda, "set_device"):
            init_dist(launcher, "gloo" if backend == "nccl" else backend, **kwargs)
        atexit.register(close_group)

    def close_group() -> None:
        # Gloo's threads abort the process if they are still at work when Python shuts down.
        if torch.distributed.is_initialized():
            gc.collect()  # A finished runner's cycles hold the group, and so its threads.
            torch.distributed.destroy_process_group()

    def wrap_cpu_model(runner: Runner, wrapper: dict | None, model: torch.nn.Module) -> Any:
        if runner.distributed and not is_model_wrapper(model):
            model = revert_sync_batchnorm(model)
            if wrapper is None:
                unused = runner.cfg.get("find_unused_parameters", False)
                wrapper = dict(broadcast_buffers=False, find_unused_parameters=unused)
            wrapper = {**wrapper, "device_ids": None}
        return wrap_model(runner, wrapper, model)

    runner_module.init_dist = init_gloo
    Runner.wrap_model = wrap_cpu_model


if "mmcv._ext" not in sys.modules and find_spec("mmcv._ext") is None:
    _stand_in_for_compiled_ops()
_import_mmseg()
if find_spec("pkg_resources") is None or not any(distributions(name="mmsegmentation")):
    _find_config_packages_by_module()
_allow_mmengine_checkpoints()
_save_configs_whole()
if get_device() == "cpu":
    _allow_amp_on_cpu()
    _allow_launchers_on_cpu()
