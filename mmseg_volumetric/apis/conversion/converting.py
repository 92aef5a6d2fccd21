"""The steps of a conversion, in order."""

from collections.abc import Mapping, Sequence
from typing import Any

from mmengine import Config

from mmseg_volumetric.apis import data as config_data
from mmseg_volumetric.apis.configs import merge_options
from mmseg_volumetric.apis.conversion.loading import load_any
from mmseg_volumetric.apis.conversion.model import convert_model
from mmseg_volumetric.apis.conversion.optimiser import convert_optimiser
from mmseg_volumetric.apis.conversion.pipelines import convert_pipelines
from mmseg_volumetric.apis.conversion.validation import set_validation
from mmseg_volumetric.apis.data import Data
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath


def convert(
    config: StrPath | Config,
    data: Data | None = None,
    validation: Data | None = None,
    *,
    input_size: Sequence[int] | None = None,
    keep_crop: bool = False,
    data_root: StrPath | None = None,
    cfg_options: Mapping[str, Any] | None = None,
) -> Config:
    """Return the config that `train` would run. Its `conversion` lists what was changed.

    A stock config is converted when `data` has images. One that reads size tables already is
    only pointed at the data.

    Args:
        config: A file, a `Config`, a shipped config's name, or "family/name" for one of MMSeg's.
        data: Overrides for the training set. The heads then take their class count from it.
        validation: Overrides for the validation and test sets. They are read with the options
            of `data`.
        input_size: The height and width that whole images are fitted into. By default, the
            stock config's crop size.
        keep_crop: Keep the stock crop, and widen each image's bounds to suit it.
        data_root: Overrides the `data_root` of every data set.
        cfg_options: Dotted keys and their values, applied last.
    """
    cfg = load_any(config)
    data, validation = data or Data(), validation or Data()
    if not cfg.get("train_dataloader"):
        raise InputError(f"{cfg.filename or 'The config'} has no train_dataloader.")
    _check_geometry(input_size, keep_crop)
    changes: list[str] = []
    if data.images and not config_data.is_volumetric(cfg.train_dataloader.dataset):
        changes += convert_model(cfg)
        # The next steps depend on the model as the user will have it.
        options = (cfg_options or {}).items()
        merge_options(cfg, {key: value for key, value in options if key.startswith("model.")})
        if data.sizes:
            changes += convert_optimiser(cfg)
        # Masks stay true of a crop.
        keep_crop = keep_crop or not (data.sizes or input_size)
        changes += convert_pipelines(cfg, input_size, keep_crop)
    elif input_size or keep_crop:
        raise InputError(
            "--input-size and --keep-crop apply when a stock config is converted with --images. "
            "For this config, edit the pipeline."
        )
    if data_root:
        config_data.set_data_root(cfg, data_root)
    config_data.set_data(cfg.train_dataloader, data)
    set_validation(cfg, data, validation)
    merge_options(cfg, cfg_options)
    if config_data.is_volumetric(cfg.train_dataloader.dataset):
        classes = config_data.dataset_classes(cfg.train_dataloader.dataset)
        config_data.share_classes(cfg, classes)
        if data_root or data.paths or data.table_options.class_names:
            changes += config_data.set_class_count(cfg, len(classes), cfg_options)
    if pipeline := (cfg.get("test_dataloader") or {}).get("dataset", {}).get("pipeline"):
        cfg.setdefault("test_pipeline", pipeline)  # MMSeg's `inference_model` reads it.
    if changes:
        cfg.conversion = [*cfg.get("conversion", []), *changes]
    return cfg


def _check_geometry(input_size: Sequence[int] | None, keep_crop: bool) -> None:
    if input_size and keep_crop:
        raise InputError("Pass --input-size or --keep-crop, not both.")
    if input_size and (len(input_size) != 2 or min(input_size) < 32):
        raise InputError(f"--input-size is {input_size}. Give a height and a width of 32 or more.")
