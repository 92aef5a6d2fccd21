"""The segmentor that trains on stored features and refines its predictions."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.structures import PixelData
from mmseg.models import SegDataPreProcessor
from mmseg.registry import MODELS
from mmseg.structures import SegDataSample
from mmseg.utils import add_prefix
from torch import Tensor
from torch.nn import functional as F

from mmseg_volumetric.functional.affinity import resize
from mmseg_volumetric.functional.filter_bank import MEDIUM
from mmseg_volumetric.functional.labels import SizeLabels
from mmseg_volumetric.functional.prediction import Prediction, unpadded_area
from mmseg_volumetric.functional.refinement import full_size_mask, refine
from mmseg_volumetric.functional.size_divergence import goal_shares
from mmseg_volumetric.models.monitor import training_progress
from mmseg_volumetric.models.segmentor import VolumetricEncoderDecoder
from mmseg_volumetric.models.supervision import mask_losses

# A class that typically covers less than this would vanish in an average over like tokens.
BULKY_SHARE = 0.05


@MODELS.register_module()
class DetailPreProcessor(SegDataPreProcessor):
    """A `SegDataPreProcessor` that also takes a batch of stored `features`, and pads those."""

    def forward(self, data: dict, training: bool = False) -> dict[str, Any]:
        if "features" not in data:
            return super().forward(data, training)
        data = self.cast_data(data)
        inputs = [_stack(maps) for maps in data["features"]]
        for sample in data["data_samples"]:
            if "gt_sem_seg" in sample:
                mask = _pad(sample.gt_sem_seg.data, inputs[0].shape[2:], self.seg_pad_val)
                sample.gt_sem_seg = PixelData(data=mask)
        return dict(inputs=inputs, data_samples=data["data_samples"])


@MODELS.register_module()
class DetailSegmentor(VolumetricEncoderDecoder):
    """For a `DetailNeck` and a `DetailHead`. It trains on images or on the neck's stored output.

    `test_cfg` holds the arguments of `refine`, and `prior_weight`: the factor on the log of each
    class's mean share that is taken off its logit. A prediction is only `pred_sem_seg`, since
    logits at the size of a photograph would take gigabytes.

    Args:
        box_loss: The config of a `BoxLoss`, for stored samples that have boxes.
    """

    class_prior: Tensor
    class_bulk: Tensor

    def __init__(self, box_loss: dict | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.box_loss = MODELS.build(box_loss) if box_loss else None
        self.register_buffer("class_prior", torch.ones(self.num_classes))
        self.register_buffer("class_bulk", torch.ones(self.num_classes))
        self.ramped = False

    def calibrate(self, labels: SizeLabels) -> None:
        """Set how rare and how small each class is, for `predict`, from the training labels."""
        sizes = goal_shares(torch.ones_like(labels.lower), labels)
        # A class that no image holds must not be favoured for its rarity.
        self.class_prior.copy_(torch.where(sizes.any(0), sizes.mean(0).clamp(min=1e-3), 1))
        # A range such as "<10%" may well hold a tiny thing.
        sizes = torch.where(labels.lower == 0, sizes.clamp(max=BULKY_SHARE / 10), sizes)
        typical = sizes.sum(0) / labels.present.sum(0).clamp(min=1)
        self.class_bulk.copy_((typical / BULKY_SHARE).clamp(max=1))

    def begin_stage(self, first: bool) -> None:
        """The first stage ramps the losses in, on tokens alone. Later ones add the detail.

        Given colour from the start, the head would learn it in place of the objects.
        """
        self.ramped = not first
        self.decode_head.use_detail(not (first and self.decode_head.in_channels))

    def loss(self, inputs: Any, data_samples: Sequence[SegDataSample]) -> dict[str, Tensor]:
        if isinstance(inputs, Tensor):
            return super().loss(inputs, data_samples)
        bank, tokens = inputs[0], inputs[-1]
        logits = self.decode_head(inputs).float()
        shapes = torch.tensor([sample.img_shape for sample in data_samples], device=bank.device)
        area = unpadded_area(shapes, bank.shape[2:], bank.shape[2:])
        progress = 1.0 if self.ramped else training_progress()
        prediction = Prediction(logits, area, bank[:, MEDIUM], tokens, progress)
        values = self.supervision(prediction, data_samples)
        if self.box_loss:
            values |= self.box_loss(prediction, data_samples)
        return add_prefix(values | mask_losses(self.decode_head, logits, data_samples), "decode")

    def predict(self, inputs: Tensor, data_samples: list[SegDataSample]) -> list[SegDataSample]:
        settings: dict[str, Any] = dict(self.test_cfg or {}, bulk=self.class_bulk)
        adjustment = settings.pop("prior_weight", 0) * self.class_prior.log()[:, None, None]
        for image, sample in zip(inputs.split(1), data_samples, strict=True):
            height, width = sample.img_shape
            image = image[..., :height, :width]
            bank, *tokens = self.extract_feat(image)
            logits = self.decode_head([bank, *(maps.float() for maps in tokens)]) - adjustment
            logits, classes = refine(logits, resize(image, bank.shape[2:]), *tokens, **settings)
            sample.pred_sem_seg = PixelData(data=full_size_mask(logits, classes, sample.ori_shape))
        return data_samples


def _stack(maps: Sequence[Tensor]) -> Tensor:
    size = [max(single.shape[axis] for single in maps) for axis in (1, 2)]
    # Channels last, as the head's linear layers read them.
    return torch.stack([_pad(single, size, 0).movedim(0, -1) for single in maps]).movedim(-1, 1)


def _pad(maps: Tensor, size: Sequence[int], value: int) -> Tensor:
    padding = (0, size[1] - maps.shape[2], 0, size[0] - maps.shape[1])
    return F.pad(maps, padding, value=value) if any(padding) else maps
