"""Training samples that were computed once and wait on disk."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from mmengine.structures import BaseDataElement, PixelData
from mmseg.structures import SegDataSample
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.utils.data import Dataset

from mmseg_volumetric.functional.box_regions import Boxes
from mmseg_volumetric.functional.labels import SizeLabels


class StoredFeatures(Dataset):
    """Samples for a `DetailSegmentor`. Memory holds none of them, so any number will do.

    Args:
        folder: Where `store` put the samples.
        rows: The samples to use.
        labels: The size labels of all samples. A sample with a mask trains from that alone.
    """

    def __init__(self, folder: Path, rows: Sequence[int], labels: SizeLabels) -> None:
        self.folder, self.rows, self.labels = folder, rows, labels
        self.guessed_masks: Mapping[int, Tensor] = {}

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict:
        row = self.rows[index]
        maps = load(self.folder, row)
        sample = SegDataSample(metainfo=dict(img_shape=tuple(maps["bank"].shape[1:])))
        if (mask := maps.get("mask", self.guessed_masks.get(row))) is not None:
            sample.gt_sem_seg = PixelData(data=mask.long())
        else:
            fields = self.labels._asdict()
            sample.gt_sizes = BaseDataElement(**{name: fields[name][row] for name in fields})
        if "edges" in maps:
            sample.gt_boxes = BaseDataElement(**{name: maps[name] for name in Boxes._fields})
        return dict(features=features(maps), data_samples=sample)


def features(maps: Mapping[str, Tensor]) -> list[Tensor]:
    """The head's inputs among a sample's `maps`."""
    return [maps[name] for name in ("bank", "tokens") if name in maps]


def store(folder: Path, row: int, maps: Mapping[str, Tensor], boxes: Boxes | None = None) -> None:
    """Save one image's "bank", and its "tokens" and "mask" if any, each as (channels, h, w)."""
    # The head cannot tell rows from columns, and a batch with one orientation needs less padding.
    tall = maps["bank"].shape[1] > maps["bank"].shape[2]
    order = (2, 1, 0) if tall else (1, 2, 0)
    stored = {name: tensor.permute(order).contiguous() for name, tensor in maps.items()}
    if boxes:
        stored |= (boxes.transposed() if tall else boxes)._asdict()
    save_file(stored, folder / f"{row}.safetensors")


def load(folder: Path, row: int) -> dict[str, Tensor]:
    stored = load_file(folder / f"{row}.safetensors")
    return {
        name: tensor if name in Boxes._fields else tensor.movedim(-1, 0)
        for name, tensor in stored.items()
    }
