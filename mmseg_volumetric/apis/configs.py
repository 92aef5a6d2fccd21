"""Finding and loading configs."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from mmengine import Config, ConfigDict, init_default_scope
from mmengine.hooks import CheckpointHook
from mmengine.runner import IterBasedTrainLoop

from mmseg_volumetric import plugin
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, Text


def configs_root() -> Path:
    package = Path(plugin.__file__).parent
    # A wheel holds them inside the package; a checkout, beside it.
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def shipped_configs() -> dict[str, Path]:
    """The package's own configs, by name."""
    return {path.stem: path for path in sorted(configs_root().glob("[!_]*/**/[!_]*.py"))}


def load_config(config: StrPath | Config) -> Config:
    """Load a file or a shipped config's name, or copy a `Config`, with the plugin switched on."""
    if isinstance(config, Config):
        cfg = deepcopy(config)
    elif Path(config).is_file():
        cfg = Config.fromfile(str(config))
    elif path := shipped_configs().get(str(config).removesuffix(".py")):
        cfg = Config.fromfile(path)
    else:
        raise InputError(
            f"{config} is neither a file nor one of these configs: {', '.join(shipped_configs())}."
        )
    # Configs that import their types set no scope, but the plugin's parts are found by name.
    cfg.default_scope = cfg.get("default_scope") or "mmseg"
    init_default_scope(cfg.default_scope)
    # MMEngine keeps one visualizer for each name, which would write into an earlier run's folder.
    (cfg.get("visualizer") or {}).pop("name", None)
    hooks = list(cfg.get("custom_hooks") or [])
    if not any(hook["type"] == "SetupHook" for hook in hooks):
        cfg.custom_hooks = [*hooks, ConfigDict(type="SetupHook")]
    imports = cfg.setdefault("custom_imports", ConfigDict(imports=[]))
    names = [imports["imports"]] if isinstance(imports["imports"], str) else imports["imports"]
    imports["imports"] = list(dict.fromkeys([plugin.__name__, *names]))
    if cfg.get("train_cfg"):
        _survive_interruptions(cfg)
    return cfg


def _survive_interruptions(cfg: Config) -> None:
    """Swap MMEngine's loop and checkpoint hook for their subclasses. A user's own types stay."""
    loop = cfg.train_cfg
    if loop.get("type") in ("IterBasedTrainLoop", IterBasedTrainLoop) or not loop.get(
        "by_epoch", 1
    ):
        loop.pop("by_epoch", None)
        loop.type = "ResumableTrainLoop"
    hooks = cfg.setdefault("default_hooks", ConfigDict())
    hook = hooks.setdefault("checkpoint", ConfigDict(type="CheckpointHook", interval=1)) or {}
    remote = "://" in str(hook.get("out_dir"))
    if hook.get("type") in ("CheckpointHook", CheckpointHook) and not remote:
        hook["type"] = "AtomicCheckpointHook"


def merge_options(cfg: Config, options: Mapping[str, Any] | None) -> None:
    """Apply `--cfg-options`."""
    try:
        cfg.merge_from_dict(dict(options or {}))
    except (KeyError, TypeError) as error:
        raise InputError(f"--cfg-options do not fit the config: {error}") from None


def default_work_dir(cfg: Config) -> Path:
    return Path(cfg.get("work_dir") or Path("work_dirs", Path(cfg.filename or "run").stem))


def config_path(path: StrPath) -> Text:
    """An absolute path, so that the saved config works from any folder."""
    return Text(Path(path).expanduser().absolute())
