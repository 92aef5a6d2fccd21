from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree
from PIL import Image

from mmseg_volumetric import InputError, import_labels, read_table, template
from mmseg_volumetric.cli import main


def result(control, kind, id=None, **value):
    size = {"original_width": 200, "original_height": 100}
    return {"id": id, "from_name": control, "type": kind, "value": value, **size}


def choice(control, *choices, id=None):
    return result(control, "choices", id, choices=choices)


def task(*annotations, image="/data/upload/3/0a1b2c3d-a.jpg"):
    listed = [a if isinstance(a, dict) else {"result": a} for a in annotations]
    predictions = [{"result": [choice("dog", "90%")]}]
    return {"id": 5, "data": {"image": image}, "annotations": listed, "predictions": predictions}


def test_choices_numbers_and_tags(write, percents):
    number = result("sky_size", "number", number=30)
    write("e.json", [task([choice("cat", "10-20%"), number, choice("seen", "cat", "dog")])])
    table = import_labels("label-studio", "e.json")
    assert table.images == ("a.jpg",)
    assert percents(table) == {"cat": (10, 20), "dog": (0, 100), "sky": (30, 30)}
    with pytest.raises(InputError, match="task 5: 'dog' is not a known class"):
        import_labels("label-studio", "e.json", classes="cat,sky")


def test_a_cleared_number_is_unknown_and_not_absent(write, percents):
    write("e.json", [task([result(" size_cat ", "number", number=None)])])
    table = import_labels("label-studio", "e.json")
    assert percents(table) == {"cat": (0, 100)} and not table.present.any()


def test_ratings_need_their_scale(write, percents):
    write("e.json", [task([result("moss", "rating", rating=2)])])
    with pytest.raises(InputError, match="may be a percentage or a code"):
        import_labels("label-studio", "e.json")
    assert percents(import_labels("label-studio", "e.json", scale="daubenmire"))["moss"] == (5, 25)


def test_cancelled_and_superseded_work_is_dropped(write, percents):
    def by(person, size, **more):
        return {"completed_by": person, "result": [choice("cat", size)], **more}

    answers = [
        by({"id": 1}, "10%", updated_at="2024-02"),
        by(1, "70%", updated_at="2024-01"),
        by(2, "30%"),
        by(3, "90%", was_cancelled=True),
    ]
    reviewed = task(*answers, by(4, "50%", ground_truth=True), image="c.jpg")
    write(
        "e.json",
        [task(*answers), task(answers[3], image="b.jpg"), reviewed, task([], image="d.jpg")],
    )
    table = import_labels("label-studio", "e.json")
    assert [percents(table, row).get("cat") for row in range(3)] == [(10, 30), (50, 50), None]
    assert table.target[0, 1] == pytest.approx(0.2) and table.unlabelled == ("b.jpg",)


def test_regions(write, percents):
    # 100 by 20 pixels, turned clockwise about its corner (100, 50): it hangs down, half outside.
    box = result("box", "rectangle", "r", x=50, y=50, width=50, height=20, rotation=90)
    named = [box, result("label", "labels", "r", labels=["cat"]), choice("pose", "sitting", id="r")]
    points = [[0, 0], [25, 0], [25, 100], [0, 100]]
    outline = result("outline", "polygonlabels", "p", points=points, polygonlabels=["dog"])
    table = import_labels("label-studio", write("e.json", [task([*named, outline])]))
    assert percents(table) == {"background": (70, 74), "cat": (1, 5), "dog": (25, 25)}
    with pytest.raises(InputError, match="brush regions are not read"):
        import_labels("label-studio", write("e.json", [task([result("b", "brushlabels", "b")])]))


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("/data/local-files/?d=plots%2Fa%20b%2B.jpg", "plots/a b+.jpg"),
        ("https://example.org/x/a%20b.jpg?sig=1", "x/a b.jpg"),
        ("s3://bucket/x/100%25.jpg", "x/100%25.jpg"),
        ("20240101-a.jpg", "20240101-a.jpg"),
    ],
)
def test_image_names(write, url, name):
    write("e.json", [task([choice("cat", "5%")], image=url)])
    assert import_labels("label-studio", "e.json").images == (name,)


def test_uploads(write, tmp_path):
    first = task([choice("cat", "5%")])
    Image.new("L", (2, 1)).save("a.jpg")
    assert import_labels("label-studio", write("e.json", [first]), images=tmp_path).images == (
        "a.jpg",
    )
    Image.new("L", (2, 1)).save("0a1b2c3d-a.jpg")
    assert import_labels("label-studio", "e.json", images=tmp_path).images == ("0a1b2c3d-a.jpg",)
    write("e.json", [first, task([choice("cat", "9%")], image="/data/upload/3/ffffffff-a.jpg")])
    assert import_labels("label-studio", "e.json").images == ("0a1b2c3d-a.jpg", "ffffffff-a.jpg")


def test_the_template_keeps_names_as_text_and_imports_again(write):
    classes = ["image", '<b> & "c"', "=1+1", "cover crop"]
    write("classes.txt", "\n".join(classes))
    assert main(["template", "label-studio", "--classes", "classes.txt", "-o", "view.xml"]) == 0
    controls = etree.fromstring(Path("view.xml").read_bytes()).findall("Choices")
    write("e.json", [task([choice(c.get("name"), c[6].get("value")) for c in controls])])
    import_labels("label-studio", "e.json", "sizes.csv")
    table = read_table("sizes.csv")
    assert sorted(table.classes) == sorted(classes) and (table.upper == 0.25).all()
    assert "<Number" in template("label-studio", classes, scale="exact")


numbers = st.floats(-200, 200) | st.sampled_from([0, 1e300, -1e300, 1e-300, "nan", "inf"])
fields = {name: numbers for name in ("x", "y", "width", "height", "radiusX", "radiusY", "rotation")}
values = st.fixed_dictionaries(
    {
        "labels": st.just(["cat"]),
        "points": st.lists(st.tuples(numbers, numbers), max_size=5),
        **fields,
    }
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(["rectangle", "polygon", "ellipse"]), values)
def test_any_coordinates_give_sound_sizes_or_an_input_error(write, kind, value):
    write("e.json", [task([result("r", kind, "r", **value)])])
    with suppress(InputError):
        table = import_labels("label-studio", "e.json")
        assert ((table.lower >= 0) & (table.lower <= table.upper) & (table.upper <= 1)).all()
        assert not table.infeasible.any()
