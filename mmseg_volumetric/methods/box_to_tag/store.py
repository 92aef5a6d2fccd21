"""The first stage: every crop passes the frozen encoder once, for all nets and later stages."""

import hashlib
from pathlib import Path

import torch
from mmengine import Config
from torch import Tensor

from mmseg_volumetric.engine.progress_hook import progress_bar
from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, atomic_path
from mmseg_volumetric.images import read_image
from mmseg_volumetric.methods.box_to_tag.crops import CropEncoder, CropLayout
from mmseg_volumetric.methods.box_to_tag.dataset import BoxDataset, box_training_set, entries_of
from mmseg_volumetric.methods.stages import STAGES, Figures, Job, Stage

IMAGES_IN_A_FILE = 32


class CropStore:
    """The encoded crops of a data set. Files are mapped, so they need not fit in memory.

    A file is named by a hash of its images' names and boxes, so edited boxes meet no old crops.
    """

    def __init__(self, folder: StrPath, dataset: BoxDataset) -> None:
        boxed = [entry for entry in entries_of(dataset) if entry["boxes"]]
        self.files: dict[Path, list[dict]] = {}
        self._places: dict[str, tuple[Path, int]] = {}
        self._open: dict[Path, list[Tensor]] = {}
        for start in range(0, len(boxed), IMAGES_IN_A_FILE):
            entries = boxed[start : start + IMAGES_IN_A_FILE]
            content = repr([(Path(entry["img_path"]).name, entry["boxes"]) for entry in entries])
            name = f"{start:06}_{hashlib.sha256(content.encode()).hexdigest()[:16]}.pt"
            self.files[Path(folder, name)], first = entries, 0
            for entry in entries:
                self._places[entry["img_path"]] = Path(folder, name), first
                first += len(entry["boxes"])

    def views(self, image: str, box: int) -> list[Tensor]:
        """`CropEncoder`'s maps for one box of an image: unflipped and then, if kept, flipped."""
        path, first = self._places[image]
        if path not in self._open:
            if not path.exists():
                raise InputError(
                    f"{path.parent} lacks the crops of {image}: the boxes have changed since it "
                    "was made. Pass another --work-dir or --overwrite."
                )
            self._open[path] = torch.load(path, mmap=True, weights_only=True)
        return [level[first + box] for level in self._open[path]]


@STAGES.register_module()
class EncodeCropsStage(Stage):
    """Cuts a crop around every training box, and keeps the frozen encoder's outputs for it.

    Args:
        encoder: The config of a backbone.
        layout: The fields of `CropLayout`.
        flip: Keep the features of the flipped crop too, for training.
    """

    def __init__(
        self, encoder: dict, name: str = "crops", layout: dict | None = None, flip: bool = True
    ) -> None:
        super().__init__(name)
        self.encoder, self.layout, self.flip = encoder, CropLayout(**layout or {}), flip

    def check(self, cfg: Config) -> None:
        box_training_set(cfg)

    def run(self, job: Job) -> Figures:
        files = CropStore(job.folder, box_training_set(job.cfg)).files
        encode = CropEncoder(self.encoder, self.layout)
        missing = [path for path in job.share(list(files)) if not path.exists()]
        for path in progress_bar(self.name, missing, unit="file"):
            images = [self._encode_image(encode, entry) for entry in files[path]]
            with atomic_path(path) as draft, draft.open("wb") as file:
                torch.save([torch.cat(level) for level in zip(*images, strict=True)], file)
        return {"boxes": sum(len(entry["boxes"]) for file in files.values() for entry in file)}

    def _encode_image(self, encode: CropEncoder, entry: dict) -> list[Tensor]:
        image = read_image(entry["img_path"], value_range=entry["value_range"])
        crops = self.layout.cut(image, entry["boxes"])
        views = [encode(view) for view in ([crops, crops.flip(3)] if self.flip else [crops])]
        return [torch.stack(level, 1) for level in zip(*views, strict=True)]
