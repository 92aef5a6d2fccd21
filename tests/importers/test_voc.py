from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mmseg_volumetric import InputError, import_labels, read_boxes, read_table, simulate
from mmseg_volumetric.cli import main
from mmseg_volumetric.sizes.importers import Box

VOC = Path(__file__).parents[3] / "shared/data/VOCdevkit/VOC2007"


def thing(name, xmin, ymin, xmax, ymax, inside=""):
    edges = f"<ymax>{ymax}</ymax><xmin>{xmin}</xmin><ymin>{ymin}</ymin><xmax>{xmax}</xmax>"
    return f"\n<object>{inside}<name>{name}</name><bndbox>{edges}</bndbox></object>"


def annotation(*things, width=100, height=50, filename=""):
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    return f"<annotation><filename>{filename}</filename>{size}{''.join(things)}</annotation>"


def test_parts_difficult_objects_and_floats(write):
    head = thing("head", 2, 2, 3, 3).replace("object", "part")
    person = thing("Person", 1, 1, 50, 25.5, f"{head}<difficult>1</difficult>")
    write("xml/a.xml", annotation(person, filename="a.JPG"))
    (image,) = read_boxes("xml", classes=["person"]).images
    assert (image.image, image.width, image.height) == ("a.JPG", 100, 50)
    assert image.boxes == (Box("person", 0, 0, 50, 25.5, difficult=True),)


def test_boxes_become_intervals_that_read_back(write, percents, capsys):
    # The cats' boxes cover columns 0-60 together, and the dog's contests 50-60.
    cats = thing("cat", 1, 1, 40, 50), thing("cat", 21, 1, 60, 50)
    write("Annotations/a.xml", annotation(*cats, thing("dog", 51, 1, 70, 50)))
    write("Annotations/b.xml", annotation())
    command = ["import", "voc", ".", "--min-fill", "0.5", "-o", "sizes.csv"]
    assert main(command) == 0
    table = read_table("sizes.csv")
    assert percents(table) == {"background": (30, 70), "cat": (25, 60), "dog": (5, 20)}
    assert percents(table, 1) == {"background": (100, 100)}
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_every_fault_is_reported_by_file(write):
    faults = {
        "inverted": annotation(thing("cat", 9, 1, 8, 5)),
        "outside": annotation(thing("cat", 101, 1, 120, 5)),
        "Did you mean 'cat'": annotation(thing("cta", 1, 1, 5, 5)),
        "not a number": annotation(thing("cat", "nan", 1, 5, 5)),
        "not valid XML": annotation()[:-3],
        "--images": annotation(thing("cat", 1, 1, 5, 5), width=0),
        "million pixels": annotation(thing("cat", 1, 1, 5, 5), width=10**9),
        "not Pascal VOC": "<annotations/>",
        "256 levels": "<annotation>" + "<a>" * 100_000,
    }
    for number, text in enumerate(faults.values()):
        write(f"xml/{number}.xml", text)
    write("xml/good.xml", annotation(thing("cat", 0, 0, 130, 5)))
    with pytest.raises(InputError) as error:
        import_labels("voc", "xml", classes=["cat"])
    *lines, advice = str(error.value).splitlines()
    for number, (cause, line) in enumerate(zip(faults, lines, strict=True)):
        assert f"{number}.xml" in line and cause in line
    assert "--skip-bad" in advice

    kept = read_boxes("xml", classes=["cat"], skip_bad=True)
    assert [image.boxes for image in kept.images] == [(Box("cat", 0, 0, 100, 5),)]
    assert "good.xml, line 2" in kept.warnings[0] and "8.xml" in kept.warnings[1]
    assert import_labels("voc", "xml", names=["good.jpg"]).images == ("good",)


def test_images_give_missing_sizes_and_show_swapped_sides(write, percents, tmp_path):
    write("xml/a.xml", annotation(thing("cat", 1, 1, 10, 10), width=0, filename="old.png"))
    Image.new("RGB", (20, 10)).save("old.png")
    table = import_labels("voc", "xml", images=tmp_path)
    assert table.images == ("old.png",) and percents(table)["cat"] == (10, 50)
    write("xml/a.xml", annotation(thing("cat", 1, 1, 10, 10), width=10, height=20))
    Image.new("RGB", (20, 10)).save("a.png")
    with pytest.raises(InputError, match=r"10 by 20 pixels, but a\.png is 20 by 10"):
        import_labels("voc", "xml", images=tmp_path)


def test_instance_masks_give_exact_sizes(write, percents, tmp_path):
    things = [thing(name, 1, 1, 2, 1) for name in ("cat", "dog", "Cat")]
    write("xml/a.xml", annotation(*things))
    Image.fromarray(np.array([[0, 1, 2, 3, 3, 255]], np.uint8)).save("a.png")
    table = import_labels("voc", "xml", classes="cat,dog", instances=tmp_path)
    assert percents(table) == {"background": (20, 20), "cat": (60, 60), "dog": (20, 20)}
    write("xml/a.xml", annotation(*things[:2]))
    with pytest.raises(InputError, match="no instance mask for the 2 objects"):
        import_labels("voc", "xml", instances=tmp_path)


def test_entities_cannot_read_other_files(write, tmp_path):
    write("private.txt", "cat")
    entity = f'<!DOCTYPE annotation [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    with pytest.raises(InputError, match="not valid XML"):
        import_labels("voc", write("a.xml", entity + annotation(thing("&e;", 1, 1, 2, 2))))


def test_oversized_files_are_refused_unread():
    with open("a.xml", "wb") as file:
        file.truncate(200_000_001)
    with pytest.raises(InputError, match="limit of 200 MB"):
        import_labels("voc", "a.xml")


@pytest.mark.skipif(not VOC.exists(), reason="needs PASCAL VOC 2007")
def test_true_sizes_mostly_lie_within_the_box_intervals():
    given = {"classes": VOC / "classes.txt", "names": VOC / "ImageSets/Segmentation/val.txt"}
    truth = simulate(VOC / "SegmentationClass", scale="exact", **given).target[:, 1:]
    table = import_labels("voc", VOC, **given)
    inside = (table.lower[:, 1:] <= truth) & (truth <= table.upper[:, 1:])
    assert inside[truth > 0].mean() > 0.9
