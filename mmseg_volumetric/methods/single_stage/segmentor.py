"""Single-Stage's way to predict."""

from collections.abc import Sequence

import torch
from mmseg.registry import MODELS
from torch import Tensor

from mmseg_volumetric.functional.affinity import resize
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.functional.size_losses import class_scores
from mmseg_volumetric.methods.host_segmentor import HostSegmentor

# Dropped classes need a finite logit, since interpolation turns -inf into NaN.
LEAST_PROBABILITY = 1e-20


@MODELS.register_module()
class SingleStage(HostSegmentor):
    """Averages the masks of several views, and drops the classes that its own scores reject.

    Its `test_cfg` holds:
        scales, flip: The views.
        min_score: A class goes if its sigmoid score is at most this in every view.
        background_power: The exponent on the background's probability.
    """

    def encode_decode(self, inputs: Tensor, batch_img_metas: Sequence[dict]) -> Tensor:
        settings, size = self.test_cfg, inputs.shape[2:]
        masks, scores = [], []
        for scale in settings["scales"]:
            scaled = resize(inputs, [round(scale * side) for side in size])
            for axes in ([], [3]) if settings["flip"] else ([],):
                logits = self._forward(scaled.flip(axes)).flip(axes).float()
                prediction = Prediction(logits, torch.ones_like(logits[:, :1]))
                masks.append(resize(prediction.probabilities, size))
                scores.append(class_scores(prediction).sigmoid())
        kept = torch.stack(scores).amax(0) > settings["min_score"]
        kept[:, 0] = True
        mean = torch.stack(masks).mean(0) * kept[..., None, None]
        mean[:, 0] **= settings["background_power"]
        return mean.clamp(min=LEAST_PROBABILITY).log()
