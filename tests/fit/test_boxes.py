import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from mmseg_volumetric import InputError, ReadOptions, evaluate, fit
from mmseg_volumetric.apis.fitting.boxes import BoxedTable
from mmseg_volumetric.cli import main
from mmseg_volumetric.functional.box_regions import Boxes, BoxRegions
from mmseg_volumetric.functional.prediction import Prediction
from mmseg_volumetric.images import write_mask

COLOURS = np.array([[130, 110, 80], [220, 40, 40], [40, 60, 220]])


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    """Diamonds, which fill half of their boxes. Every third image is tall."""
    root, rng = tmp_path_factory.mktemp("discs"), np.random.default_rng(0)
    (root / "images").mkdir()
    coco = dict(categories=[dict(id=1, name="red"), dict(id=2, name="blue")])
    coco |= dict(images=[], annotations=[])
    for number in range(12):
        height, width = (64, 40) if number % 3 == 0 else (40, 64)
        radius, label = int(rng.integers(8, 15)), 1 + number % 2
        y, x = (int(rng.integers(radius, side - radius)) for side in (height, width))
        rows, columns = np.ogrid[:height, :width]
        mask = label * (abs(rows + 0.5 - y) + abs(columns + 0.5 - x) <= radius)
        image = rng.normal(COLOURS[mask], 8).clip(0, 255).astype(np.uint8)
        Image.fromarray(image).save(root / f"images/{number}.png")
        write_mask(root / f"truth/{number}.png", mask)
        coco["images"].append(
            dict(id=number, file_name=f"{number}.png", width=width, height=height)
        )
        box = [x - radius, y - radius, 2 * radius, 2 * radius]
        coco["annotations"].append(dict(id=number, image_id=number, category_id=label, bbox=box))
    (root / "boxes.json").write_text(json.dumps(coco))
    return root


def test_boxes_alone_give_outlines(discs, tmp_path):
    arguments = ["fit", "--boxes", discs / "boxes.json", "--images", discs / "images"]
    options = ["--model", "colour", "--cfg-options", "steps.trial=40", "steps.final=40"]
    assert main([*map(str, arguments), "-o", str(tmp_path), *options]) == 0
    score = evaluate(tmp_path, discs / "images", masks=discs / "truth")
    assert list(score.classes) == ["background", "red", "blue"]
    assert score.miou > 85  # Filled boxes would score about 62.


def test_boxes_mix_with_sizes_and_masks(discs, tiny_dinov2, tmp_path):
    coco = json.loads((discs / "boxes.json").read_text())
    coco["images"], coco["annotations"] = coco["images"][:9], coco["annotations"][:8]
    (tmp_path / "boxes.json").write_text(json.dumps(coco))
    (tmp_path / "sizes.csv").write_text("image,red,blue\n7,0,10%\n8,10%,0\n9,0,10%\n10,10%,0\n")
    (tmp_path / "masks").mkdir()
    (tmp_path / "masks/11.png").write_bytes((discs / "truth/11.png").read_bytes())
    run = fit(
        tmp_path / "sizes.csv",
        discs / "images",
        tmp_path / "run",
        boxes=tmp_path / "boxes.json",
        masks=tmp_path / "masks",
        model="dinov2",
        backbone=str(tiny_dinov2),
        resolution=112,
        cfg_options={"steps": dict(trial=80, final=80)},
    )
    assert (run.fitted.images, run.fitted.masks) == (12, 1)
    assert evaluate(run.folder, discs / "images", masks=discs / "truth").miou > 70


def test_classes_that_nobody_boxed_may_be_anywhere(discs, tmp_path):
    (tmp_path / "sizes.csv").write_text("image,soil,red,moss,blue\n0,70%,10%,15%,5%\n")
    labels = tmp_path / "sizes.csv", None, False, ReadOptions(), {}
    boxed = BoxedTable(discs / "boxes.json", discs / "images", *labels)
    assert boxed.boxes_of("0.png").confined.tolist() == [False, True, False, False]
    assert boxed.boxes_of("2.png").confined.tolist() == [False, True, False, True]
    assert boxed.table.upper[boxed.table.images.index("2.png"), [0, 2, 3]].tolist() == [1, 1, 0]


def test_something_must_lie_outside_the_boxes(discs, tmp_path):
    (tmp_path / "sizes.csv").write_text("image,red,blue\n0,60%,40%\n")
    with pytest.raises(InputError, match=r"boxes\.json has boxes of every class"):
        fit(tmp_path / "sizes.csv", discs / "images", tmp_path / "run", boxes=discs / "boxes.json")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 4), st.integers(0, 6), st.integers(1, 3), st.integers(1, 3))
def test_the_losses_follow_their_formulas(top, left, height, width):
    images = torch.zeros(2, 3, 9, 10)
    logits = torch.randn(2, 3, 9, 10, generator=torch.Generator().manual_seed(0))
    area = torch.ones(2, 1, 9, 10)
    area[1, :, 7:] = area[1, ..., 9:] = 0
    edges = torch.tensor([[[top, left], [top + height, left + width]]]) / torch.tensor([7, 9])
    boxes = Boxes(torch.tensor([2]), edges, torch.tensor([False]), torch.tensor([0, 1, 1]).bool())
    regions = BoxRegions(Prediction(logits, area, images), [None, boxes])

    p, window = logits[1, :, :7, :9].softmax(0), np.s_[top : top + height, left : left + width]
    possible, claims, weight = p[0].clone(), p[2][window], (height * width / 63) ** 0.25 / 2
    possible[window] += claims
    fill = claims.mean()
    tight = -(claims.amax(0).log().mean() + claims.amax(1).log().mean()) / 2
    for loss, expected in [
        (regions.absence_loss(), -possible.log().mean() / 2),
        (regions.fill_loss(0.99), weight * (0.99 * (0.99 / fill).log() - 0.99 + fill)),
        (regions.fill_loss(0.01), 0),
        (regions.tightness_loss(), weight * tight),
        (regions.self_training_loss(bias=50), -claims.log().sum() / 63 / 2),
    ]:
        assert loss.item() == pytest.approx(float(expected), abs=2e-3)
