"""SSNet's second data set: images with binary saliency masks, in the config's `saliency_root`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner
from mmseg.registry import DATASETS, HOOKS

from mmseg_volumetric.datasets import VolumetricDataset
from mmseg_volumetric.files import StrPath

SALIENCY_FLAG = "for_saliency"


@DATASETS.register_module()
class SaliencyDataset(VolumetricDataset):
    """A folder with images/ and masks/. A mask is salient where it is lighter than mid grey."""

    def __init__(self, data_root: StrPath, **kwargs: Any) -> None:
        super().__init__(
            "images",
            masks="masks",
            classes=("not salient", "salient"),
            mask_options=dict(value_map={grey: int(grey > 127) for grey in range(256)}),
            data_root=data_root,
            **kwargs,
        )

    def _advice(self, kind: str) -> str:
        return (
            "SSNet needs a saliency data set, such as DUTS or ECSSD: a folder with images/ and "
            "masks/. Point at it with --cfg-options saliency_root=FOLDER."
        )


@HOOKS.register_module()
class SaliencyHook(Hook):
    """Appends a batch of saliency images to each training batch.

    The training set stays a plain one that way, and the hooks before this one see only its images.

    Args:
        batch_size, num_workers: As for a data loader.
        pipeline: The transforms of the saliency images.
    """

    priority = "LOWEST"
    batches: Iterator[dict]

    def __init__(self, batch_size: int, pipeline: list[dict], num_workers: int = 0) -> None:
        self.batch_size, self.pipeline, self.num_workers = batch_size, pipeline, num_workers

    def before_train(self, runner: Runner) -> None:
        settings = dict(
            batch_size=self.batch_size,
            num_workers=self.num_workers,
            sampler=dict(type="InfiniteSampler", shuffle=True),
            dataset=dict(
                type=SaliencyDataset, data_root=runner.cfg.saliency_root, pipeline=self.pipeline
            ),
        )
        loader: Any = runner.build_dataloader(settings, seed=runner.seed)
        # A resumed run goes on with the images that were due.
        loader.sampler.indices = islice(loader.sampler.indices, runner.iter * self.batch_size, None)
        self.batches = iter(loader)

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        extra = next(self.batches)
        for sample in extra["data_samples"]:
            sample.set_metainfo({SALIENCY_FLAG: True})
        for key in ("inputs", "data_samples"):
            data_batch[key] = [*data_batch[key], *extra[key]]
