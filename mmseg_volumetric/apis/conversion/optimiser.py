"""Converting a stock optimiser."""

from collections.abc import Iterator

from mmengine import Config

from mmseg_volumetric.apis.configs import configs_root
from mmseg_volumetric.apis.data import nodes, type_name

# The factor on the learning rate of a backbone with no pretrained weights.
FRESH_BACKBONE = 0.1


def convert_optimiser(cfg: Config) -> Iterator[str]:
    """Replace SGD by the optimiser of `configs/_base_/sizes.py`, which gives the reason."""
    if type_name(cfg.get("optim_wrapper", {}).get("optimizer")) != "SGD":
        return
    ours = Config.fromfile(configs_root() / "_base_" / "sizes.py").size_optimiser
    del ours.optimizer["_delete_"]
    backbone = ours.paramwise_cfg.custom_keys.backbone
    if not cfg.get("load_from") and not any(
        node.get("pretrained") or node.get("checkpoint") for node in nodes(cfg.model)
    ):
        backbone.lr_mult = FRESH_BACKBONE
    cfg.optim_wrapper.pop("constructor", None)
    cfg.optim_wrapper.update(optimizer=None, paramwise_cfg=None)  # `update` would merge into them.
    cfg.optim_wrapper.update(ours)
    cfg.pop("optimizer", None)  # Stock configs keep an unused copy.
    for schedule in nodes(cfg.get("param_scheduler")):
        # The stock floor is as high as the backbone's new rate.
        if type_name(schedule).endswith("LR") and "eta_min" in schedule:
            schedule["eta_min"] = 0
    yield (
        f"Optimiser: SGD became AdamW with the learning rate {ours.optimizer.lr}, times "
        f"{backbone.lr_mult} in the backbone. Size losses have too small gradients for SGD."
    )
