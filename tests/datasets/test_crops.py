import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mmengine import init_default_scope
from mmengine.dataset import Compose

from mmseg_volumetric.datasets import ResizeToFit
from mmseg_volumetric.datasets.crops import widen
from mmseg_volumetric.datasets.geometry import make_truthful

CLASSES = 4
sides = st.integers(1, 24)
crops = st.one_of(
    st.fixed_dictionaries(
        dict(
            type=st.just("RandomCrop"),
            crop_size=st.tuples(sides, sides),
            cat_max_ratio=st.sampled_from([0.75, 1.0]),
        )
    ),
    st.fixed_dictionaries(dict(type=st.just("CenterCrop"), crop_size=st.tuples(sides, sides))),
)
steps = st.one_of(
    crops,
    crops.map(lambda crop: dict(type="RandomApply", transforms=[crop], prob=0.7)),
    crops.map(lambda crop: dict(type="RandomChoice", transforms=[[], [crop]])),
    crops.map(lambda crop: dict(type="Compose", transforms=[crop, crop])),
    st.just(dict(type="RandomFlip", prob=0.5)),
    st.just(dict(type="Resize", scale_factor=2.0, interpolation="nearest")),
)


def shares(mask):
    return np.bincount(mask.ravel(), minlength=CLASSES) / mask.size


@settings(max_examples=300, deadline=None)
@given(
    shape=st.tuples(sides, sides),
    pipeline=st.lists(steps, min_size=1, max_size=3),
    slack=st.sampled_from([0, 0.02, 0.2]),
    masked=st.booleans(),
    seed=st.integers(0, 2**16),
)
def test_the_true_share_in_a_crop_lies_inside_its_bounds(shape, pipeline, slack, masked, seed):
    init_default_scope("mmseg")
    np.random.seed(seed)
    # Sorted values make solid regions, which a crop can miss or fill.
    values = np.random.choice(CLASSES, shape[0] * shape[1], p=np.random.dirichlet([0.3] * CLASSES))
    mask = np.sort(values).reshape(shape).astype(np.uint8)
    true = shares(mask)
    sizes = dict(
        lower=np.maximum(true - slack, 0),
        upper=np.minimum(true + slack, 1) * (true > 0),
        target=true,
        present=true > 0,
    )
    # The image is its own mask, so the truth is known even where the pipeline gets no mask.
    results = dict(img=np.dstack([mask] * 3), gt_sizes=sizes, seg_fields=[])
    if masked:
        results.update(gt_seg_map=mask, seg_fields=["gt_seg_map"])
    results = make_truthful(Compose(pipeline), has_sizes=True)(results)

    true, sizes = shares(results["img"][..., 0]), results["gt_sizes"]
    assert (sizes["lower"] - 1e-9 <= true).all() and (true <= sizes["upper"] + 1e-9).all()
    assert (true[sizes["present"]] > 0).all()
    stated = ~np.isnan(sizes["target"])
    np.testing.assert_allclose(sizes["target"][stated], true[stated])


def test_bounds_widen_no_further_than_they_must():
    lower, upper = np.array([0.7, 0.1, 0.0]), np.array([0.9, 0.2, 0.0])
    sizes = dict(lower=lower, upper=upper, target=(lower + upper) / 2, present=upper > 0)
    half = widen(sizes, 0.5)
    assert half["lower"] == pytest.approx([0.4, 0, 0])
    assert half["upper"] == pytest.approx([1, 0.4, 0])
    assert half["present"].tolist() == [True, False, False]
    assert widen(sizes, 1.0)["target"] == pytest.approx([0.8, 0.15, 0])


@pytest.mark.parametrize(("shape", "fitted"), [((90, 30), (32, 11)), ((10, 40), (16, 64))])
def test_any_image_is_fitted_inside_the_padded_size(shape, fitted):
    results = dict(
        img=np.zeros((*shape, 3), np.uint8),
        gt_seg_map=np.zeros(shape, np.uint8),
        seg_fields=["gt_seg_map"],
    )
    results = ResizeToFit((32, 64))(results)
    assert results["img"].shape[:2] == results["gt_seg_map"].shape == fitted
