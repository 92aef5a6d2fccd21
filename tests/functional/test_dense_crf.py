import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from mmengine.model import revert_sync_batchnorm
from mmengine.structures import PixelData
from torch.nn import functional as F

from mmseg_volumetric import InputError
from mmseg_volumetric.functional.dense_crf import dense_crf, dense_crf_loss
from mmseg_volumetric.functional.lattice import GaussianLattice, locate
from mmseg_volumetric.functional.prediction import Prediction, unpadded_area

seeded = settings(max_examples=10, deadline=None, derandomize=True)
seeds = st.integers(0, 10**6)


def enlarge(maps, size, mode="bilinear"):
    return F.interpolate(maps[None], size, mode=mode)[0]


def scene(seed, size=(30, 36)):
    """Patches of shaded, noisy colour, and coarse logits for four classes."""
    torch.manual_seed(seed)
    image = enlarge(60 + 135 * torch.rand(3, 2, 3), size, "nearest")
    image += enlarge(20 * torch.randn(3, 4, 4), size) + 5 * torch.randn(3, *size)
    return image, 2 * torch.randn(4, 5, 6)


def all_pairs(image, sxy, srgb=torch.inf):
    places = torch.cartesian_prod(*map(torch.arange, image.shape[1:])).float()
    colours = image.flatten(1).T
    distances = torch.cdist(places, places) ** 2 / sxy**2
    return torch.exp(-(distances + torch.cdist(colours, colours) ** 2 / srgb**2) / 2)


def loss_of(logits, image, area=None):
    area = torch.ones(1, 1, *logits.shape[1:]) if area is None else area
    return dense_crf_loss(Prediction(logits[None], area), image[None], 0.2, 15, scale=1)


@seeded
@given(seeds, st.integers(1, 5))
def test_the_complete_filter_is_symmetric_and_reads_alike_at_given_points(seed, dimensions):
    torch.manual_seed(seed)
    points = locate(1.5 * torch.randn(dimensions, 60))
    assert points.weights.min() >= 0
    torch.testing.assert_close(points.weights.sum(1), torch.ones(60))
    lattice = GaussianLattice(points, complete=True)
    kernel = lattice(torch.eye(60))
    torch.testing.assert_close(kernel, kernel.T)
    torch.testing.assert_close(lattice(torch.eye(60), points), kernel)


@seeded
@given(seeds, st.sampled_from([1, 2]))
def test_inference_agrees_with_all_pairs(seed, stride):
    image, logits = scene(seed)
    start = enlarge(logits, image.shape[1:]).softmax(0)
    kernel = 0
    for weight, part in ((2, all_pairs(image, 3)), (4, all_pairs(image, 12, 20))):
        roots = part.sum(1).sqrt()
        kernel += weight * part / roots / roots[:, None]
    wanted = start.flatten(1)
    for _ in range(3):
        wanted = (start.flatten(1).log() + wanted @ kernel).softmax(0)
    options = dict(gaussian_weight=2, bilateral_sxy=12, bilateral_srgb=20, bilateral_weight=4)
    got = dense_crf(start, image, steps=3, stride=stride, **options).flatten(1)
    error, change = ((x - wanted).abs().mean() for x in (got, start.flatten(1)))
    assert error < (0.012, 0.03)[stride - 1] and error < change / 5


@pytest.mark.parametrize("size", [(1, 1), (1, 7), (9, 2), (12, 13)])
def test_inference_keeps_an_impossible_class_out_at_any_size(size):
    torch.manual_seed(0)
    start = torch.rand(3, *size) * torch.tensor([1, 0, 1])[:, None, None]
    image = torch.randint(256, (3, *size), dtype=torch.uint8)
    with torch.autocast("cpu"):
        refined = dense_crf(start, image, bilateral_srgb=2)
    assert not refined[1].any()
    torch.testing.assert_close(refined.sum(0), torch.ones(size))
    torch.testing.assert_close(dense_crf(start, image, steps=0), start / start.sum(0))


def test_inference_refuses_a_channels_last_image():
    with pytest.raises(ValueError, match="at one size"):
        dense_crf(torch.ones(2, 8, 9), torch.ones(8, 9, 3))


@seeded
@given(seeds)
def test_the_loss_agrees_with_all_pairs_in_value_and_gradient(seed):
    image, logits = scene(seed)
    logits.requires_grad_()
    softmax = enlarge(logits, image.shape[1:]).softmax(0).flatten(1)
    kernel = all_pairs(image, 0.2 * (30 * 36) ** 0.5, 15)
    wanted, got = (kernel * (1 - softmax.T @ softmax)).mean(), loss_of(logits, image)
    assert got.item() == pytest.approx(wanted.item(), rel=0.05)
    wanted, got = (torch.autograd.grad(loss, logits)[0] for loss in (wanted, got))
    assert (got - wanted).norm() < 0.1 * wanted.norm()


@seeded
@given(seeds)
def test_the_loss_ignores_resolution_and_padding(seed):
    image, logits = scene(seed)
    loss = loss_of(logits, image).item()
    assert loss_of(logits, enlarge(image, (90, 108), "nearest")) == pytest.approx(loss, rel=0.02)
    padded = F.pad(logits, (0, 2, 0, 1), mode="replicate"), F.pad(image, (0, 12, 0, 6))
    area = unpadded_area(torch.tensor([[30, 36]]), (36, 48), (6, 8))
    assert loss_of(*padded, area) == pytest.approx(loss, rel=1e-4)
    logits[0] = 100
    assert 0 <= loss_of(logits, image) < 1e-6 * loss


def test_the_registered_loss_teaches_where_every_mask_is_void(tiny_model):
    from mmseg.registry import MODELS
    from mmseg.structures import SegDataSample

    tiny_model["size_losses"] = [dict(type="DenseCRFLoss")]
    images = [scene(0)[0], scene(1, (20, 28))[0]]
    model = revert_sync_batchnorm(MODELS.build(tiny_model))
    masks = [PixelData(data=torch.full((1, *image.shape[1:]), 255)) for image in images]
    batch = dict(inputs=images, data_samples=[SegDataSample(gt_sem_seg=mask) for mask in masks])
    losses = model(**model.data_preprocessor(batch, training=True), mode="loss")
    assert losses["decode.loss_ce"] == 0 < losses["decode.loss_dense_crf"]
    model.parse_losses(losses)[0].backward()
    assert model.decode_head.conv_seg.weight.grad.abs().max() > 0
    with pytest.raises(InputError, match="above 0"):
        MODELS.build(dict(type="DenseCRFLoss", srgb=0))
