import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask

from mmseg_volumetric import InputError, import_labels, read_boxes
from mmseg_volumetric.sizes.importers import Box
from mmseg_volumetric.sizes.importers.coco import unpack_runs
from mmseg_volumetric.sizes.importers.shapes import Runs


def coco(*objects):
    return {
        "images": [{"id": 7, "file_name": "a.jpg", "width": 20, "height": 10}],
        "categories": [{"id": 90, "name": "table"}, {"id": 3, "name": "cup"}],
        "annotations": [{"id": n, "image_id": 7, **item} for n, item in enumerate(objects, 1)],
    }


def band(category, left, right):
    outline = [left, 0, right, 0, right, 10, left, 10]
    box = [left, 0, right - left, 10]
    return {"category_id": category, "bbox": box, "segmentation": [outline], "area": 1}


def test_overlaps_count_once_and_small_objects_are_on_top(write, percents):
    table = import_labels(
        "coco", write("c.json", coco(band(3, 2, 4), band(90, 0, 8), band(90, 6, 12)))
    )
    assert table.classes == ("background", "table", "cup")
    assert percents(table) == {"background": (40, 40), "table": (50, 50), "cup": (10, 10)}
    assert percents(import_labels("coco", "c.json", background="none"))["cup"] == (16.667, 16.667)
    cups = import_labels("coco", "c.json", classes=["cup"], skip_unknown=True, boxes_only=True)
    assert percents(cups) == {"background": (90, 98), "cup": (2, 10)}


def test_crowds_are_read_by_column_and_mix_with_boxes(write, percents):
    runs = {"size": [10, 20], "counts": [0, 50, 150]}  # The first five columns.
    crowd = {"category_id": 90, "iscrowd": 1, "bbox": [0, 0, 5, 10], "segmentation": runs}
    cup = {"category_id": "3", "bbox": [0, 0, 10.0, 10], "segmentation": []}
    table = import_labels("coco", write("c.json", coco(crowd, cup)))
    assert percents(table) == {"background": (50, 70), "table": (25, 25), "cup": (5, 50)}
    boxes = read_boxes("c.json").images[0].boxes
    assert set(boxes) == {Box("table", 0, 0, 5, 10, crowd=True), Box("cup", 0, 0, 10, 10)}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 200), st.integers(1, 200), st.floats(0, 1), st.integers(0, 99))
def test_compressed_masks_decode_as_pycocotools_encoded_them(height, width, density, seed):
    pixels = np.random.default_rng(seed).random((height, width)) < density**4
    text = mask.encode(np.asfortranarray(pixels, np.uint8))["counts"].decode()
    runs = Runs("", np.array(unpack_runs(text)), 0, 0, width, height, by_column=True)
    assert np.array_equal(runs.patch(width, height)[1], pixels)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [5, 5, -2, 2]}, "inverted"),
        ({"bbox": [5, 5, 0, 2]}, "empty"),
        ({"bbox": [25, 5, 2, 2]}, "outside"),
        ({"bbox": [1, 1, 2]}, "four numbers"),
        ({"category_id": 4}, "no category 4"),
        ({"segmentation": [[0, 0, 1e12, 0, 5, 5]]}, "outside"),
        ({"segmentation": [[0, 0, 1, 0, 5]]}, "pairs"),
        ({"segmentation": {"size": [10, 20], "counts": [5, 5]}}, "do not fill"),
        ({"segmentation": {"size": [10, 20], "counts": "~~"}}, "do not fill"),
        ({"segmentation": {"size": [20, 10], "counts": [200]}}, "10 by 20, but"),
    ],
)
def test_faults_name_the_annotation_and_image(write, change, cause):
    with pytest.raises(InputError, match=rf"c\.json, annotation 1 of a\.jpg: .*{cause}"):
        import_labels(
            "coco", write("c.json", coco({"category_id": 3, "bbox": [0, 0, 1, 1]} | change))
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{"x":' + "[" * 10**6, "nested too deeply"), ("[]", "Expected `object`"), ("{", "truncated")],
    ids=["deep", "results", "cut"],
)
def test_other_files_are_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        import_labels("coco", write("c.json", text))
