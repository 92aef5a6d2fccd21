"""Converting a stock segmentor."""

import re
from collections.abc import Iterator

from mmengine import Config, ConfigDict

from mmseg_volumetric.apis.configs import configs_root
from mmseg_volumetric.apis.data import nodes, type_name
from mmseg_volumetric.errors import InputError

SEGMENTORS = ("EncoderDecoder", "CascadeEncoderDecoder")
REASONS = {
    "DepthEstimator": "It predicts depth, so class sizes do not apply.",
    "MultimodalEncoderDecoder": "It takes its classes from text prompts, not from a class head.",
}
# Heads that MMSeg defines even when their base classes are missing.
NEED_MMDET = ("MaskFormerHead", "Mask2FormerHead")


def convert_model(cfg: Config) -> Iterator[str]:
    """Give the model size losses, and yield what changed."""
    model, kind = cfg.model, type_name(cfg.model)
    if kind.removeprefix("Volumetric") not in SEGMENTORS:
        reason = REASONS.get(kind, "Derive it from VolumetricEncoderDecoder, and give it sizes.")
        if "size_losses" not in model:
            raise InputError(f"{kind} cannot be converted. {reason}")
    elif kind in SEGMENTORS:
        model.type = f"Volumetric{kind}"
        yield f"Model: {kind} became {model.type}, which has the same weights."
    if type_name(model.decode_head) in NEED_MMDET:
        _require_mmdet(type_name(model.decode_head))
    if "size_losses" not in model:
        recipe = Config.fromfile(configs_root() / "_base_" / "losses" / "recipe.py")
        model.update(recipe.model)
        yield f"Losses: added {', '.join(map(type_name, model.size_losses))}."

    # MMEngine's runner falls back on the top-level one too.
    given = model.get("data_preprocessor") or cfg.get("data_preprocessor")
    model.data_preprocessor = ConfigDict(given or dict(type="SegDataPreProcessor"))
    if (channels := len(model.data_preprocessor.get("mean") or "RGB")) != 3:
        raise InputError(f"The model takes {channels} channels, but images are read as RGB.")
    yield from _use_hub_weights(model)
    if cfg.train_dataloader.get("batch_size", 1) == 1 and any(
        type_name(node).endswith("BN") for node in nodes(model)
    ):
        cfg.train_dataloader.batch_size = 2
        yield "Batch size: 1 became 2, which BatchNorm needs on a single process."


def _require_mmdet(head: str) -> None:
    try:
        import mmdet.models  # noqa: F401
    except ImportError as error:
        raise InputError(f"{head} needs MMDetection (pip install mmdet): {error}.") from None


def _use_hub_weights(model: ConfigDict) -> Iterator[str]:
    """`torchvision://` needs that package. timm publishes the same weights."""
    for node in nodes(model):
        for key in ("pretrained", "checkpoint"):
            if found := re.fullmatch(r"torchvision://(resnet\d+)", str(node.get(key))):
                node[key] = f"hf://timm/{found[1]}.tv_in1k"
                yield f"Weights: {found[0]} are read from {node[key]}."
