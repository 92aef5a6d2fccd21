import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmseg_volumetric.sizes.importers.coverage import measure
from mmseg_volumetric.sizes.importers.shapes import Box, ellipse, polygon, turned_box

seeded = settings(derandomize=True, deadline=None, max_examples=60)


def span(length):
    return st.lists(st.integers(0, length), min_size=2, max_size=2, unique=True).map(sorted)


boxes = st.lists(
    st.builds(
        lambda c, x, y: Box(c, x[0], y[0], x[1], y[1]), st.sampled_from("abc"), span(30), span(20)
    ),
    min_size=1,
    max_size=6,
)


def painted(boxes):
    canvas = np.full((20, 30), "-")
    for box in boxes:
        canvas[box.top : box.bottom, box.left : box.right] = box.label
    return canvas


@seeded
@given(boxes)
def test_box_bounds_match_counting_pixels(boxes):
    sizes = measure(boxes, 30, 20, "-", 0.5)
    for label in {box.label for box in boxes}:
        own = painted([box for box in boxes if box.label == label]) == label
        free = painted([box for box in boxes if box.label != label]) == "-"
        assert sizes[label][:2] == pytest.approx(((own & free).mean() / 2, own.mean()), abs=1e-6)
    assert sizes["-"].lower == pytest.approx((painted(boxes) == "-").mean(), abs=1e-6)


@seeded
@given(boxes)
def test_later_regions_hide_earlier_ones(boxes):
    corners = [
        [(b.left, b.top), (b.right, b.top), (b.right, b.bottom), (b.left, b.bottom)] for b in boxes
    ]
    regions = [
        polygon(b.label, np.ravel(c).tolist(), "") for b, c in zip(boxes, corners, strict=True)
    ]
    for label, size in measure(regions, 30, 20, "-", 0.5).items():
        assert size[:3] == pytest.approx([(painted(boxes) == label).mean()] * 3, abs=1e-6)


@seeded
@given(st.floats(-360, 360), st.floats(20, 90), st.floats(20, 90))
def test_turning_keeps_the_area(degrees, a, b):
    def area(shape):
        return measure([shape], 400, 300, "-", 0)["a"].upper * 400 * 300

    box = Box("a", 200 - a, 150 - b, 200 + a, 150 + b)
    slack = 2 * (a + b)  # Half a pixel along the outline.
    assert area(turned_box(box, degrees, (200, 150))) == pytest.approx(4 * a * b, abs=slack)
    assert area(ellipse("a", (200, 150), (a, b), degrees)) == pytest.approx(
        np.pi * a * b, abs=slack
    )


def test_parts_of_pixels_count_and_the_smallest_box_is_present():
    assert measure([Box("a", 0.25, 0, 0.75, 1)], 2, 1, "-", 1)["a"].target == 0.25
    assert measure([Box("a", 0, 0, 1, 1)], 10_000, 10_000, "-", 0.2)["a"].present
