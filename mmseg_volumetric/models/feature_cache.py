"""A folder of backbone outputs."""

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from mmseg_volumetric.files import atomic_path


class FeatureCache:
    """An entry is named by a hash of the input's own pixels and of the model's identity.

    So a changed image, scale or set of weights cannot meet an old one.
    """

    def __init__(self, folder: Path, max_gigabytes: float = math.inf) -> None:
        self.folder, self.max_gigabytes = folder, max_gigabytes

    @cached_property
    def free_bytes(self) -> float:
        entries = self.folder.glob("[!.]*.safetensors") if self.max_gigabytes < math.inf else []
        return 1e9 * self.max_gigabytes - sum(path.stat().st_size for path in entries)

    def get(
        self, identity: str, image: Tensor, compute: Callable[[Tensor], Sequence[Tensor]]
    ) -> Sequence[Tensor]:
        """Return the feature maps `compute(image)`, from the folder if they are there."""
        digest = hashlib.sha256(f"{identity} {tuple(image.shape)} maps".encode())
        digest.update(image.cpu().contiguous().numpy().data)
        path = self.folder / f"{digest.hexdigest()}.safetensors"
        try:
            stored = load_file(path)
            return [stored[str(i)].movedim(-1, 1).to(image.device) for i in range(len(stored))]
        except (FileNotFoundError, SafetensorError):  # A power cut can leave an entry empty.
            outputs = compute(image)
        if self.free_bytes > 0:
            self.free_bytes -= sum(maps.nbytes for maps in outputs)
            # Channels last, which is how fast convolutions and linear layers read them.
            stored = {str(i): maps.movedim(1, -1).contiguous() for i, maps in enumerate(outputs)}
            with atomic_path(path) as draft:
                save_file(stored, draft)
        return outputs
