"""Finding and loading the config to convert."""

from pathlib import Path

import mmseg
from mmengine import Config

from mmseg_volumetric.apis.configs import load_config
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath


def stock_configs() -> dict[str, Path]:
    """The configs in MMSeg's wheel, as "family/name"."""
    paths = sorted(Path(mmseg.__file__).parent.glob(".mim/configs/[!_]*/*.py"))
    return {f"{path.parent.name}/{path.stem}": path for path in paths}


def load_any(config: StrPath | Config) -> Config:
    """`load_config`, which also takes MMSeg's own configs as "family/name"."""
    if not isinstance(config, Config) and not Path(config).is_file():
        name = str(config).removeprefix("mmseg::").removeprefix("configs/").removesuffix(".py")
        config = stock_configs().get(name, config)
    try:
        return load_config(config)
    except ImportError as error:
        # MMEngine wraps the cause in a listing of `sys.path`.
        cause: BaseException = error
        while isinstance(inner := cause.__cause__ or cause.__context__, ImportError):
            cause = inner
        raise InputError(f"The config needs a package that does not import: {cause}.") from error
