from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mmseg_volumetric import InputError, read_table, simulate
from mmseg_volumetric.images import write_mask
from mmseg_volumetric.sizes import (
    SCALES,
    check_class_order,
    get_scale,
    table_from_counts,
    table_from_shares,
)

VOC = Path(__file__).parents[3] / "shared/data/VOCdevkit/VOC2007"
CLASSES = ["background", "cat", "dog"]


def repeated(counts, scale="tenths", rows=1000, **options):
    return table_from_counts(
        list(map(str, range(rows))), CLASSES, [counts] * rows, scale, **options
    )


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.sampled_from([scale for scale in SCALES.values() if scale.edges]),
    st.integers(1, 300_000),
    st.integers(0, 10),
    st.sampled_from([-1, 0, 1]),
)
def test_buckets_agree_with_exact_arithmetic_at_their_edges(scale, size, index, offset):
    edges = [Fraction(str(edge)) for edge in scale.edges]
    total = 400 * size
    count = min(max(int(edges[index % len(edges)] * total) + offset, 0), total)
    table = table_from_counts(["a"], ["cat"], [[count]], scale, totals=[total])
    assert table.upper[0, 0] == float(min(e for e in edges if e >= Fraction(count, total)))


@pytest.mark.parametrize(
    ("scale", "code", "bounds"),
    [
        ("graded", "1", (0, 0.005)),
        ("tenths", "3", (0.2, 0.3)),
        ("Braun_Blanquet", "2b", (0.15, 0.25)),
        ("domin", "4", (0.04, 0.1)),
        ("domin", "2", (0, 0.04)),
        ("horsfall-barratt", "1", (0, 0)),
        ("horsfall-barratt", "11", (0.97, 1)),
        ("horsfall-barratt-0", "11", (1, 1)),
        ("oktas", "1", (0, 0.1875)),
        ("oktas", "9", (0, 1)),
        ([0, 12.5, 100], "2", (0.125, 1)),
    ],
)
def test_codes(scale, code, bounds):
    assert get_scale(scale).codes[code][:2] == bounds


@pytest.mark.parametrize("scale", ["fifths", "0,50", "0,60,50,100", "0,nan,100", ""])
def test_bad_scales(scale):
    with pytest.raises(InputError, match="100"):
        get_scale(scale)


def test_one_pixel_stays_present_and_tags_have_no_target():
    assert repeated([10**8, 1, 0], "exact", 1).present.tolist() == [[True, True, False]]
    assert_allclose(repeated([5, 1, 0], "tags", 1).target, [[np.nan, np.nan, 0]])


def test_neighbour_noise_moves_the_stated_part_by_one_bucket():
    upper = repeated([55, 45, 0], noise="neighbour:0.2").upper
    steps = np.rint((upper - [0.6, 0.5, 0]) * 10)
    assert np.abs(steps).sum() == np.count_nonzero(steps) == 400
    assert 160 < (steps > 0).sum() < 240 and not steps[:, 2].any()
    assert (repeated([95, 5, 0], noise="neighbour:1").upper == [0.9, 0.2, 0]).all()


def test_random_noise_draws_from_the_nine_wrong_buckets():
    table = repeated([75, 25, 0], noise="random:1", background="clean")
    assert set(np.rint(table.upper[:, 1] * 10)) == set(range(1, 11)) - {3}
    assert (table.upper[:, 0] == 0.8).all()


def test_relative_noise_has_the_stated_deviation_and_keeps_tags():
    ratios = repeated([80, 20, 0], "exact", noise="relative:0.3").target[:, 1] / 0.2
    assert_allclose([ratios.mean(), ratios.std()], [1, 0.3], atol=0.03)
    assert (repeated([80, 20, 0], noise="relative:5").present == [True, True, False]).all()


def test_the_seed_decides_the_noise():
    first, again, other = (repeated([7, 3, 0], noise="random:0.5", seed=s).upper for s in (1, 1, 2))
    assert (first == again).all() and (first != other).any()


@pytest.mark.parametrize(
    ("noise", "scale"), [("random", "tenths"), ("random:2", "tenths"), ("random:0.2", "exact")]
)
def test_bad_noise(noise, scale):
    with pytest.raises(InputError, match="noise"):
        repeated([1, 1, 0], scale, noise=noise)


def test_the_background_can_be_left_unsized():
    assert_allclose(repeated([75, 25, 0], background="rest").target[0], [0.75, 0.25, 0])
    assert_allclose(repeated([75, 25, 0], background="unknown").upper[0], [1, 0.3, 0])


def test_masks_become_shares_of_the_labelled_pixels_or_of_the_image(tmp_path):
    write_mask(tmp_path / "sub/a.png", np.array([[0, 0, 0, 1, 255]]))
    write_mask(tmp_path / "void.png", np.array([[255]]))
    table = simulate(tmp_path, CLASSES, scale="exact")
    assert (table.images, table.unlabelled) == (("sub/a",), ("void",))
    assert table.target.tolist() == [[0.75, 0.25, 0]]
    table = simulate(tmp_path, CLASSES, scale="exact", denominator="image", names=["a.jpg"])
    assert table.target.tolist() == [[0.6, 0.2, 0]]


def test_masks_in_another_class_order_are_noticed():
    pixels = np.random.default_rng(0).multinomial(100, [0.7, 0.25, 0.05], 40)
    table = table_from_shares(list(map(str, range(20))), CLASSES, pixels[:20] / 100, "graded")
    check_class_order(table, pixels[20:])
    with pytest.raises(InputError, match="--classes"):
        check_class_order(table, pixels[20:, [1, 0, 2]])


@pytest.mark.skipif(not VOC.exists(), reason="needs the VOC 2007 segmentation data")
def test_real_masks_give_a_feasible_table(tmp_path):
    names = VOC / "ImageSets/Segmentation/train.txt"
    simulate(VOC / "SegmentationClass", VOC / "classes.txt", tmp_path / "t.csv", names=names)
    table = read_table(tmp_path / "t.csv")
    assert table.lower.shape == (209, 21) and not table.warnings
    assert [table.classes[i] for i in table.present[0].nonzero()[0]][1:] == ["aeroplane", "person"]
