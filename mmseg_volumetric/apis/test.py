"""Scoring a checkpoint of an MMSeg config."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from mmengine import Config
from mmengine.hooks import Hook
from mmengine.runner import CheckpointLoader, Runner

from mmseg_volumetric.apis import configs
from mmseg_volumetric.apis import data as config_data
from mmseg_volumetric.apis.data import Data
from mmseg_volumetric.apis.predict import output_stems
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath
from mmseg_volumetric.images import write_mask


def test(
    config: StrPath | Config,
    checkpoint: StrPath,
    data: Data | None = None,
    *,
    data_root: StrPath | None = None,
    work_dir: StrPath | None = None,
    out: StrPath | None = None,
    show: bool = False,
    show_dir: StrPath | None = None,
    wait_time: float = 2,
    tta: bool = False,
    launcher: str = "none",
    cfg_options: Mapping[str, Any] | None = None,
) -> dict[str, float]:
    """Score `checkpoint` on the config's test set, and return the metrics.

    Args:
        data: Overrides for the test set. Its labels then choose the metrics.
        work_dir: Where the log goes. By default, `test` inside the config's work directory.
        out: A folder for the predicted masks.
        show, show_dir, wait_time: Draw the predictions in a window, or into a folder.
        tta: Average over the config's `tta_pipeline`.
    """
    cfg, data = configs.load_config(config), data or Data()
    if not cfg.get("test_dataloader"):
        raise InputError(f"{cfg.filename} has no test_dataloader.")
    if data_root:
        config_data.set_data_root(cfg, data_root)
    config_data.set_data(cfg.test_dataloader, data)
    if data.paths:
        cfg.test_evaluator = config_data.metrics_for(cfg.test_dataloader.dataset)
    configs.merge_options(cfg, cfg_options)
    if classes := _trained_classes(checkpoint):
        config_data.share_classes(cfg, classes)
        config_data.set_class_count(cfg, len(classes), cfg_options)
    # Not the run's own folder: the runner saves its config there, over the training one.
    cfg.work_dir = configs.config_path(work_dir or configs.default_work_dir(cfg) / "test")
    cfg.launcher, cfg.load_from, cfg.resume = launcher, configs.Text(checkpoint), False
    hooks = [_SaveMasks(out)] if out else []
    if show or show_dir:
        hook = dict(type="SegVisualizationHook", draw=True, interval=1, show=show)
        cfg.merge_from_dict({"default_hooks.visualization": dict(hook, wait_time=wait_time)})
    if show_dir:
        cfg.visualizer.save_dir = configs.config_path(show_dir)
    if tta:
        if "tta_pipeline" not in cfg:
            raise InputError(f"--tta needs a tta_pipeline, and {cfg.filename} has none.")
        cfg.test_dataloader.dataset.pipeline = cfg.tta_pipeline
        cfg.model = dict(cfg.tta_model, module=cfg.model)
    runner = Runner.from_cfg(cfg)
    runner.register_custom_hooks(hooks)
    return runner.test()


def _trained_classes(checkpoint: StrPath) -> Sequence[str] | None:
    try:
        saved = CheckpointLoader.load_checkpoint(str(checkpoint), "cpu")
    except (OSError, RuntimeError, EOFError, UnpicklingError) as error:
        raise InputError(f"Cannot load the checkpoint {checkpoint}: {error}") from None
    return saved.get("meta", {}).get("dataset_meta", {}).get("classes")


class _SaveMasks(Hook):
    """Writes palette PNGs, named like the images. MMSeg's own index masks look black."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        if any(self.folder.rglob("*.png")):
            raise InputError(f"{folder} holds PNG files already. Choose another folder for --out.")

    def before_test(self, runner: Runner) -> None:
        dataset = runner.test_dataloader.dataset
        paths = [dataset.get_data_info(index)["img_path"] for index in range(len(dataset))]
        root = os.path.commonpath([os.path.dirname(path) for path in paths])
        stems = output_stems([os.path.relpath(path, root) for path in paths])
        self.stems = dict(zip(paths, stems, strict=True))

    def after_test_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None
    ) -> None:
        for sample in outputs:
            # As in MMSeg, the indices are those of the data set's own masks.
            mask = sample.pred_sem_seg.data[0].long() + bool(sample.get("reduce_zero_label"))
            write_mask(self.folder / f"{self.stems[sample.img_path]}.png", mask.cpu().numpy())
