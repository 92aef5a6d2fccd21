import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from mmseg_volumetric import InputError, audit, evaluate, fit, predict, read_table, write_table
from mmseg_volumetric.apis.fitting.diagnosis import table_findings
from mmseg_volumetric.apis.scoring import LabelledImages, score
from mmseg_volumetric.cli import main
from mmseg_volumetric.images import output_stems, write_mask
from mmseg_volumetric.sizes import table_from_shares


def test_predict_writes_every_readable_image(run, new_plots, tmp_path, capsys):
    images, out = tmp_path / "images", tmp_path / "images/out"
    (images / "site").mkdir(parents=True)
    source = Image.open(new_plots / "images/1.png")
    for name in ("a.png", "a.bmp", "site/a.png"):
        source.save(images / name)
    source.resize((1500, 1100)).convert("L").save(images / "large.JPG")
    (images / "broken.png").write_bytes(b"no image")
    command = ["predict", str(run.folder), str(images), "-o", str(out)]
    assert main(command) == 2
    assert "broken.png is not a readable image" in capsys.readouterr().err

    written = {path.relative_to(out / "masks").as_posix() for path in out.glob("masks/**/*.png")}
    assert written == {"a.png.png", "a.bmp.png", "site/a.png", "large.png"}
    assert len(list(out.glob("overlays/**/*.jpg"))) == 4
    assert Image.open(out / "masks/large.png").size == (1500, 1100)
    mask, sizes = Image.open(out / "masks/site/a.png"), read_table(out / "sizes.csv")
    shares = np.bincount(np.array(mask).ravel(), minlength=3) / (42 * 56)
    assert mask.mode == "P"
    assert sizes.target[sizes.images.index("site/a.png")] == pytest.approx(shares, abs=1e-6)
    assert (out / "classes.txt").read_text() == "soil\ngrass\nwater\n"

    with pytest.raises(InputError, match="--overwrite"):
        predict(run.folder, images, out)
    assert len(predict(run.folder, images, out, overwrite=True).sizes) == 4


@settings(derandomize=True, max_examples=200)
@given(st.sets(st.from_regex(r"[aA](\.png|\.jpg|_)?\.(png|jpg|JPG)", fullmatch=True)))
def test_no_two_images_share_an_output(names):
    assert len({stem.casefold() for stem in output_stems(sorted(names))}) == len(names)


def test_scores_match_a_hand_count(tmp_path):
    write_mask(tmp_path / "truth.png", np.array([[0, 0, 1, 255]]))
    table = table_from_shares(["a"], ["x", "y", "z"], [[0.7, 0.3, 0]], "graded")
    data = LabelledImages([tmp_path], table, {0: tmp_path / "truth.png"}, {})
    result, _ = score(lambda _: np.array([[0, 1, 1, 1]], np.uint8), data, [0], "")
    assert result.miou == 50 and result.classes["z"]["iou"] is None
    # y is stated as 25-40% and predicted at 75%.
    figures = dict(iou=50, stated=32.5, predicted=75, cover_error=42.5, outside=35)
    assert result.classes["y"] == pytest.approx(figures)


def test_cover_error_is_never_taken_from_training_rows(run, plots, new_plots, tmp_path, capsys):
    seen = evaluate(run.folder, plots / "images", sizes=plots / "sizes.csv")
    assert seen.classes == run.held_back.classes == evaluate(run.folder).classes

    images = shutil.copytree(new_plots / "images", tmp_path / "images")
    shutil.copy(plots / "images/9.png", images / "0.png")
    capsys.readouterr()
    command = ["evaluate", str(run.folder), "--images", str(images), "--json"]
    assert main([*command, "--sizes", str(new_plots / "sizes.csv")]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["images"] == 3 and result["miou"] is None and "left out" in result["notes"][0]
    assert all(figures["outside"] < 3 for figures in result["classes"].values())
    assert (
        main([*command, "--masks", str(new_plots / "truth"), "--classes", "grass,soil,water"]) == 2
    )


def test_audit_puts_a_wrong_entry_first(plots, quick, tmp_path):
    table = read_table(plots / "sizes.csv")
    row = int(table.target[:, 1].argmax())
    table.lower[row, 1], table.upper[row, 1], table.target[row, 1] = 0.01, 0.02, 0.015
    write_table(replace(table, classes=("soil", "=grass", "water")), tmp_path / "sizes.csv")
    fit(tmp_path / "sizes.csv", plots / "images", tmp_path / "run", **quick)
    assert main(["audit", str(tmp_path / "run"), "-o", str(tmp_path / "suspects.csv")]) == 0
    first = next(csv.DictReader((tmp_path / "suspects.csv").read_text().splitlines()))
    assert (first["image"], first["class"], first["stated"]) == (f"{row}.png", "'=grass", "1-2%")
    with pytest.raises(InputError, match="--overwrite"):
        audit(tmp_path / "run", tmp_path / "sizes.csv")


@pytest.mark.parametrize(
    ("shares", "scale", "expected"),
    [
        (lambda x: [x / 20, 0.06, 0.9 - x / 2], "tenths", "cannot tell 'a' and 'b'"),
        (lambda x: [x / 3, x / 2, 1 - 5 * x / 6], "exact", "'a' and 'b' apart: they grow"),
        (lambda x: [x / 2, (x > 0.9) * 0.1, 0.4], "graded", "Fewer than 3 images hold 'b'"),
        (lambda x: [x / 2, 0.1, 0.4], "tags", "no size for 'a', 'b' and 'c'"),
    ],
)
def test_a_table_that_cannot_teach_is_named(shares, scale, expected):
    rows = [shares(x) for x in np.linspace(0.1, 1, 10)]
    table = table_from_shares(list("0123456789"), list("abc"), rows, scale)
    assert expected in " ".join(table_findings(LabelledImages([], table, {}, {})))


def test_a_newer_or_damaged_run_is_explained(run, new_plots, tmp_path):
    copy = shutil.copytree(run.folder, tmp_path / "run")
    (copy / "model.pth").write_bytes(b"")
    with pytest.raises(InputError, match="Cannot load"):
        predict(copy, new_plots / "images", tmp_path / "out")
    (copy / "run.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer"):
        audit(copy)


def test_a_run_of_format_1_opens_whole(new_plots, tmp_path):
    stored = Path(__file__).with_name("format_1")
    assert evaluate(stored, new_plots / "images", masks=new_plots / "truth").miou > 90
    assert evaluate(stored).images == 4
    assert {suspect.name for suspect in audit(stored)} <= {"soil", "grass", "water"}
    assert len(predict(stored, new_plots / "images", tmp_path).sizes) == 4
