"""A folder of backbone outputs."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from mmseg_volumetric.files import StrPath, atomic_path


def cached_tokens(
    folder: StrPath, identity: str, image: Tensor, compute: Callable[[Tensor], Tensor]
) -> Tensor:
    """Return `compute(image)`, from `folder` if it was computed before.

    An entry is named by a hash of the input's own pixels and of the model's `identity`, so a
    changed image, scale or set of weights cannot meet an old one.
    """
    digest = hashlib.sha256(f"{identity} {tuple(image.shape)}".encode())
    digest.update(image.cpu().contiguous().numpy().data)
    path = Path(folder, f"{digest.hexdigest()}.safetensors")
    try:
        return load_file(path)["tokens"].to(image.device)
    except (FileNotFoundError, SafetensorError):  # A power cut can leave an entry empty.
        tokens = compute(image)
    with atomic_path(path) as draft:
        save_file({"tokens": tokens.contiguous()}, draft)
    return tokens
