from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from mmseg_volumetric import InputError
from mmseg_volumetric.images import check_masks, overlay, palette, read_mask, scores, write_mask


@pytest.fixture
def save(tmp_path):
    def save(values, name="mask.png", dtype=np.uint8):
        Image.fromarray(np.array(values, dtype)).save(tmp_path / name)
        return tmp_path / name

    return save


def test_written_masks_are_coloured_and_keep_their_indices(tmp_path):
    write_mask(tmp_path / "a.png", np.array([[0, 15, 20, 255]]))
    assert read_mask(tmp_path / "a.png", 21).tolist() == [[0, 15, 20, 255]]
    with Image.open(tmp_path / "a.png") as image:
        colours = np.asarray(image.convert("RGB"))[0].tolist()
    assert colours == [[0, 0, 0], [192, 128, 128], [0, 64, 128], [224, 224, 192]]


def test_overlay_blends_the_class_colour():
    image = np.full((1, 2, 3), 100, np.uint8)
    assert overlay(image, np.array([[1, 2]])).tolist() == [[[114, 50, 50], [50, 114, 50]]]


@pytest.mark.parametrize(
    ("values", "dtype", "options", "expected"),
    [
        ([False, True], bool, {}, [0, 1]),
        ([[1, 1, 1], [2, 2, 2]], np.uint8, {}, [1, 2]),
        ([[0, 128, 0], [224, 224, 192]], np.uint8, {"colours": palette(3)}, [2, 255]),
        ([0, 255], np.uint8, {"value_map": {255: 1}}, [0, 1]),
        ([1, 2], np.uint8, {"value_map": {1: 2, 2: 1}}, [2, 1]),
        ([2, 1000], np.uint16, {"value_map": {1000: 255}}, [2, 255]),
        ([0, 1, 3, 255], np.uint8, {"reduce_zero_label": True}, [255, 0, 2, 255]),
    ],
)
def test_encodings(save, values, dtype, options, expected):
    mask = read_mask(save([values], dtype=dtype), 3, **options)
    assert mask.dtype == np.uint8 and mask.tolist() == [expected]


@pytest.mark.parametrize(
    ("values", "name", "options", "message"),
    [
        ([0, 3, 7], "a.png", {}, "a.png holds values that are no class: 3, 7"),
        ([0, 1], "a.jpg", {}, "a.jpg is a JPEG"),
        ([[255, 0, 0]], "a.png", {}, "--palette.*#ff0000"),
        ([[0, 0, 0], [1, 2, 3]], "a.png", {"colours": palette(3)}, "lacks: #010203"),
    ],
)
def test_refusals(save, values, name, options, message):
    with pytest.raises(InputError, match=message):
        read_mask(save([values], name), 3, **options)


def test_a_set_of_0_and_255_masks_needs_a_value_map(save):
    pairs = [(None, save([[0, 0, 255]]))]
    with pytest.raises(InputError, match="--value-map 255=1"):
        check_masks(pairs, ["background", "cat"])
    assert check_masks(pairs, ["background", "cat"], value_map={255: 1}).pixels.tolist() == [[2, 1]]
    pairs.append((None, save([[0, 1]], "b.png")))
    assert check_masks(pairs, ["background", "cat"]).void.tolist() == [1, 0]


@pytest.mark.parametrize(("mask", "message"), [([[0], [1]], "swapped"), ([[1]], "1x1, but")])
def test_masks_need_the_size_of_their_image(save, mask, message):
    with pytest.raises(InputError, match=message):
        check_masks([(save([[9, 9]], "image.png"), save(mask))], ["a", "b"])


def test_reducing_a_real_background_is_reported(save):
    counts = check_masks([(None, save([[0, 0, 1, 2]]))], ["a", "b", "c"], reduce_zero_label=True)
    assert "No mask holds c" in counts.warnings[0]
    assert "real background" in counts.warnings[1]


@pytest.mark.parametrize("mode", ["P", "L"])
def test_given_colours_outrank_the_indices_that_an_optimiser_chose(tmp_path, mode):
    image = Image.fromarray(np.array([[0, 1]], np.uint8))
    image.putpalette([255, 255, 255, 0, 0, 0])
    image.convert(mode).save(tmp_path / "mask.png")
    colours = [[0, 0, 0], [255, 255, 255]]
    assert read_mask(tmp_path / "mask.png", 2, colours=colours).tolist() == [[1, 0]]


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_counting_runs_equals_counting_pixels(mask):
    with patch.object(scores, "_CHUNK", 7):
        assert np.array_equal(scores.count_values(mask.T), np.bincount(mask.ravel(), minlength=256))
