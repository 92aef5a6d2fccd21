"""The regularised loss of Box-to-Tag, for several object/background nets at once.

`x` holds object probabilities as (batch, nets, height, width). Each term gives one value a net.
"""

import torch
from torch import Tensor


def sparse_crf(x: Tensor, colours: Tensor, sigma: float) -> Tensor:
    """The mean of w |x_p - x_q| over neighbours, with w = exp(-|I_p - I_q|^2 / (2 sigma^2)).

    `colours` are the normalised crops, as (batch, nets, 3, height, width).
    """

    def along(axis: int) -> Tensor:
        distances = colours.diff(dim=axis).square_().sum(2)
        # Smaller weights would be denormal numbers, which CPUs multiply very slowly.
        weights = distances.div_(-2 * sigma**2).clamp_(min=-30).exp_()
        return _net_mean(weights * x.diff(dim=axis).abs())

    return (along(-1) + along(-2)) / 2


def batch_volume(x: Tensor, target: float) -> Tensor:
    """The squared distance of the whole batch's object share from `target`."""
    return (_net_mean(x) - target).square()


def minimum_volume(x: Tensor, least: float) -> Tensor:
    """The mean squared shortfall of each crop's object share from `least`."""
    return (least - x.mean((2, 3))).relu().square().mean(0)


def centre_prior(x: Tensor, side: int) -> Tensor:
    """The central square of `side` cells should be object."""
    top, left = ((length - side) // 2 for length in x.shape[2:])
    return (1 - _net_mean(x[..., top : top + side, left : left + side])).square()


def border_prior(x: Tensor, width: int) -> Tensor:
    """Each of the four edge strips of `width` cells should be background."""
    strips = x[..., :width, :], x[..., -width:, :], x[..., :width], x[..., -width:]
    return torch.stack([_net_mean(strip).square() for strip in strips]).mean(0)


def tight_box_prior(x: Tensor) -> Tensor:
    """Every row and every column of a tight box should meet the object."""
    rows, columns = ((1 - x.amax(axis)).square().mean((0, 2)) for axis in (3, 2))
    return rows + columns


def negative_volume(x: Tensor, absent: Tensor) -> Tensor:
    """The squared object share of the crops that lack the net's class: `absent` (batch, nets)."""
    return ((x.mean((2, 3)) * absent).sum(0) / absent.sum(0).clamp(min=1)).square()


def _net_mean(x: Tensor) -> Tensor:
    return x.mean((0, 2, 3))
