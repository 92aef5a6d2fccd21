"""Which transforms leave the class shares of an image as they are."""

from collections.abc import Iterator
from typing import Any

from mmseg_volumetric.errors import InputError

# A user's own transform declares this with a class attribute: `keeps_sizes = True`.
KEEP_SIZES = frozenset(
    {
        *("LoadImageFromFile", "LoadSingleRSImageFromFile", "GenerateEdge"),
        *("Resize", "RandomResize", "RandomChoiceResize", "ResizeShortestEdge", "ResizeToMultiple"),
        *("RandomFlip", "PhotoMetricDistortion", "AdjustGamma", "CLAHE", "Rerange", "RGB2Gray"),
        *("RandomGrayscale", "Normalize"),
        *("Compose", "RandomApply", "RandomChoice", "TestTimeAug"),
    }
)


def check_pipeline(pipeline: Any, has_sizes: bool) -> None:
    """Refuse a built pipeline that loses a label, or makes a size untrue of its image."""
    for transform in _flatten(pipeline):
        name = type(transform).__name__
        if name == "LoadAnnotations":
            cause = "needs MMSeg's own data sets. Use ReadMask in its place"
        elif not has_sizes or name in KEEP_SIZES or getattr(transform, "keeps_sizes", False):
            continue
        elif "Crop" in name:
            cause = "changes the class sizes of an image. Use Resize in its place"
        elif name == "Pad":
            cause = "would make padding count as image. Let the data preprocessor pad"
        elif name == "PackSegInputs":
            cause = "drops the size labels. Use PackSizeInputs in its place"
        else:
            cause = (
                "may change the class sizes of an image. Remove it or, if it does not, "
                "give its class the attribute `keeps_sizes = True`"
            )
        raise InputError(f"The pipeline's {name} {cause}.")


def _flatten(step: Any) -> Iterator[Any]:
    if isinstance(step, list | tuple):
        for inner in step:
            yield from _flatten(inner)
    else:
        yield step
        yield from _flatten(getattr(step, "subroutines", None) or getattr(step, "transforms", []))
