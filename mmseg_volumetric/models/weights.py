"""Pretrained weights for `init_cfg`, as `checkpoint="hf://NAME"`."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from mmengine.runner import CheckpointLoader
from safetensors.torch import load_file
from torch import Tensor

from mmseg_volumetric.errors import InputError

SCHEME = "hf://"
WEIGHTS_FILE = "model.safetensors"


def hub_file(name: str, file: str, advice: str) -> Path:
    """The path of `file` in `name`: a folder, or else a Hugging Face repository."""
    folder = Path(name).expanduser()
    try:
        path = folder / file if folder.is_dir() else Path(hf_hub_download(name, file))
        path.stat()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot get {file} from {name}, as a folder or from the Hugging Face hub: "
            f"{error}\n{advice}"
        ) from error
    return path


@CheckpointLoader.register_scheme(prefixes=SCHEME)
def load_hub_weights(address: str, map_location: object = None) -> dict[str, Tensor]:
    """Read `model.safetensors` from NAME."""
    advice = (
        "To work offline, put that file in a folder and pass "
        f"--cfg-options model.backbone.init_cfg.checkpoint={SCHEME}FOLDER."
    )
    weights = load_file(hub_file(address.removeprefix(SCHEME), WEIGHTS_FILE, advice))
    # A backbone has no ImageNet classifier.
    return {key: value for key, value in weights.items() if not key.startswith("fc.")}
