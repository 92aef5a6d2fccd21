"""The Pascal VOC layout: 2007, or 2012 with or without SBD."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mmseg.datasets import PascalVOCDataset
from mmseg.registry import DATASETS

from mmseg_volumetric.datasets.folder import VolumetricDataset
from mmseg_volumetric.files import StrPath

LISTS = Path("ImageSets", "Segmentation")


@DATASETS.register_module()
class VolumetricVOCDataset(VolumetricDataset):
    """A `VolumetricDataset` with VOC's folders and classes as its defaults.

    Args:
        data_root: The folder that holds JPEGImages, such as data/VOCdevkit/VOC2012.
        split: A list in ImageSets/Segmentation. "train" means trainaug.txt (with SBD) where
            that exists. `ids` overrides it.
    """

    def __init__(
        self,
        data_root: StrPath,
        split: str = "train",
        images: StrPath = "JPEGImages",
        ids: StrPath | None = None,
        classes: Sequence[str] | StrPath = PascalVOCDataset.METAINFO["classes"],
        **kwargs: Any,
    ) -> None:
        if split == "train" and Path(data_root, LISTS, "trainaug.txt").expanduser().exists():
            split = "trainaug"
        self.split = split
        ids = ids or LISTS / f"{split}.txt"
        super().__init__(images, ids=ids, classes=classes, data_root=data_root, **kwargs)

    @property
    def true_masks(self) -> Path:
        """Where VOC keeps the masks of this split, whether or not the data set reads them."""
        return self.root / f"SegmentationClass{'Aug' if self.split == 'trainaug' else ''}"

    def _advice(self, kind: str) -> str:
        if kind != "size table":
            return (
                "Unpack Pascal VOC 2007 or 2012 (trainval) and pass the folder that holds "
                "JPEGImages and ImageSets as --data-root. For other data use --images and --sizes."
            )
        return (
            "Pass a table as --sizes. To make one from the masks:\n"
            f"  mmseg-volumetric simulate {self.true_masks} --list {self.ids} -o sizes.csv "
            f"--classes {','.join(PascalVOCDataset.METAINFO['classes'])}"
        )
