"""Pretrained weights for `init_cfg`, as `checkpoint="hf://NAME"`."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from mmengine.runner import CheckpointLoader
from safetensors.torch import load_file
from torch import Tensor

from mmseg_volumetric.errors import InputError

SCHEME = "hf://"
WEIGHTS_FILE = "model.safetensors"


@CheckpointLoader.register_scheme(prefixes=SCHEME)
def load_hub_weights(address: str, map_location: object = None) -> dict[str, Tensor]:
    """Read `model.safetensors` from NAME: a folder, or else a Hugging Face repository."""
    name = address.removeprefix(SCHEME)
    folder = Path(name).expanduser()
    try:
        path = folder / WEIGHTS_FILE if folder.is_dir() else hf_hub_download(name, WEIGHTS_FILE)
        weights = load_file(path)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot get {WEIGHTS_FILE} from {name}, as a folder or from the Hugging Face hub: "
            f"{error}\nTo work offline, put that file in a folder and pass "
            f"--cfg-options model.backbone.init_cfg.checkpoint={SCHEME}FOLDER."
        ) from error
    # A backbone has no ImageNet classifier.
    return {key: value for key, value in weights.items() if not key.startswith("fc.")}
