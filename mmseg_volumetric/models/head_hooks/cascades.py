"""The hook for PointRend. Other cascade stages, such as OCRNet's, are plain heads."""

from collections.abc import Sequence

import torch
from mmengine import ConfigDict
from mmseg.models import PointHead
from mmseg.models.decode_heads.point_head import calculate_uncertainty
from mmseg.structures import SegDataSample
from torch import Tensor

from mmseg_volumetric.models.head_hooks.base import HeadOutput, class_logits


@class_logits.register(PointHead)
def _point_rend(
    head: PointHead, features: Sequence[Tensor], coarse: Tensor, train_cfg: ConfigDict
) -> HeadOutput:
    """Masks teach the uncertain points, as in MMSeg. Those misstate sizes, so sizes get a grid."""
    batch, _, height, width = coarse.shape
    factor = min(1, (train_cfg.num_points / (height * width)) ** 0.5)
    grid = [max(1, round(side * factor)) for side in (height, width)]
    rows, columns = ((torch.arange(side, device=coarse.device) + 0.5) / side for side in grid)
    even = torch.cartesian_prod(rows, columns).flip(1).expand(batch, -1, -1)
    with torch.no_grad():
        uncertain = head.get_points_train(coarse, calculate_uncertainty, train_cfg)
    points = torch.cat([even, uncertain], 1)
    fine = head._get_fine_grained_point_feats(head._transform_inputs(features), points)
    logits = head(fine, head._get_coarse_point_feats(coarse, points))
    on_grid, on_uncertain = logits.split([even.shape[1], uncertain.shape[1]], 2)

    def mask_loss(chosen: list[int], samples: list[SegDataSample]) -> dict[str, Tensor]:
        return head.loss_by_feat(on_uncertain[chosen], uncertain[chosen], samples) if chosen else {}

    return HeadOutput(on_grid.unflatten(2, grid), mask_loss=mask_loss)
