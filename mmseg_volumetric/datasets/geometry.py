"""What each transform does to the class shares of an image."""

from typing import Any

from mmcv.transforms import BaseTransform

from mmseg_volumetric.datasets.crops import WideningCrop
from mmseg_volumetric.errors import InputError

CROPS = frozenset({"RandomCrop", "CenterCrop"})
RESIZES = frozenset(
    {"Resize", "RandomResize", "RandomChoiceResize", "ResizeShortestEdge", "ResizeToMultiple"}
)
# A user's own transform declares this with a class attribute: `keeps_sizes = True`.
KEEP_SIZES = RESIZES | {
    *("LoadImageFromFile", "LoadSingleRSImageFromFile"),
    *("RandomFlip", "PhotoMetricDistortion", "AdjustGamma", "CLAHE", "Rerange", "RGB2Gray"),
    *("RandomGrayscale", "Normalize"),
    *("Compose", "RandomApply", "RandomChoice", "TestTimeAug"),
}


class IfMasked(BaseTransform):
    """Runs a step that reads the mask, on the images that have one."""

    def __init__(self, step: Any) -> None:
        self.step = step

    def transform(self, results: dict) -> dict:
        return self.step(results) if "gt_seg_map" in results else results


def make_truthful(step: Any, has_sizes: bool) -> Any:
    """Adapt a built pipeline to size labels, or refuse one that loses or falsifies a label."""
    if isinstance(step, list):
        return [make_truthful(inner, has_sizes) for inner in step]
    name = type(step).__name__
    if name == "LoadAnnotations":
        raise _refusal(name, "needs MMSeg's own data sets. Use ReadMask in its place")
    if has_sizes and name in CROPS and not getattr(step, "auto_pad", False):
        return WideningCrop(step)
    if name == "GenerateEdge":
        return IfMasked(step)
    if has_sizes and not (name in KEEP_SIZES or getattr(step, "keeps_sizes", False)):
        raise _refusal(name, _cause(name))
    for attribute in ("subroutines", "transforms"):
        if inner := getattr(step, attribute, None):
            setattr(step, attribute, make_truthful(inner, has_sizes))
            break
    return step


def _cause(name: str) -> str:
    if name == "Pad" or name in CROPS:
        return "would make padding count as image. Let the data preprocessor pad"
    if name == "PackSegInputs":
        return "drops the size labels. Use PackSizeInputs in its place"
    return (
        "may change the class sizes of an image. Remove it or, if it does not, "
        "give its class the attribute `keeps_sizes = True`"
    )


def _refusal(name: str, cause: str) -> InputError:
    return InputError(f"The pipeline's {name} {cause}.")
