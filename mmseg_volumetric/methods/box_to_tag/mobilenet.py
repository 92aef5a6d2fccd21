"""The published encoder, with ImageNet weights that need no torchvision."""

from typing import Any

from mmseg.models import MobileNetV2
from mmseg.registry import MODELS
from safetensors.torch import load_file

from mmseg_volumetric.models.weights import WEIGHTS_FILE, hub_file

ADVICE = "To work offline, put that file in a folder, and give that as the encoder's `name`."
# timm's names for a block's convolutions and their norms, in MMSeg's order.
FIRST_BLOCK = ("conv_dw", "bn1"), ("conv_pw", "bn2")
OTHER_BLOCKS = ("conv_pw", "bn1"), ("conv_dw", "bn2"), ("conv_pwl", "bn3")


@MODELS.register_module()
class HubMobileNetV2(MobileNetV2):
    """MMSeg's MobileNetV2 with timm's weights, from `name`: a Hugging Face repository or folder."""

    def __init__(self, name: str = "timm/mobilenetv2_100.ra_in1k", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.name = name

    def init_weights(self) -> None:
        weights = load_file(hub_file(self.name, WEIGHTS_FILE, ADVICE))
        self.load_state_dict({key: weights[timm_name(key)] for key in self.state_dict()})


def timm_name(key: str) -> str:
    """timm's name for a tensor such as "layer2.0.conv.1.bn.weight"."""
    first, *middle, kind, tensor = key.split(".")
    if first == "conv1":
        return f"{'conv_stem' if kind == 'conv' else 'bn1'}.{tensor}"
    stage, (block, _, position) = int(first.removeprefix("layer")) - 1, middle
    layer = (OTHER_BLOCKS if stage else FIRST_BLOCK)[int(position)][kind == "bn"]
    return f"blocks.{stage}.{block}.{layer}.{tensor}"
