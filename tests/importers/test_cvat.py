import json
from zipfile import ZipFile

import pytest
from lxml import etree
from lxml.builder import E

from mmseg_volumetric import InputError, import_labels, read_table, template


def export(*images, scope="task"):
    labels = "".join(f"<label><name>{name}</name></label>" for name in ("sky", "cat"))
    body = "".join(
        f'\n<image id="{n}" name="d/{n}.jpg" width="20" height="10">{inside}</image>'
        for n, inside in enumerate(images)
    )
    meta = f"<meta><{scope}><labels>{labels}</labels></{scope}></meta>"
    return f"<annotations>{meta}{body}</annotations>"


def tag(label, **attributes):
    children = (E.attribute(text, name=name) for name, text in attributes.items())
    return etree.tostring(E.tag(*children, label=label), encoding="unicode")


@pytest.mark.parametrize("scope", ["task", "job", "project"])
def test_tags_carry_sizes_and_untouched_images_are_unlabelled(write, percents, scope):
    images = (
        tag("cat", size="10-20%") + tag("sky", Cover="30"),
        "",
        tag("cat", size="5%", sure="no"),
    )
    table = import_labels("cvat", write("a.xml", export(*images, scope=scope)))
    assert table.classes == ("background", "sky", "cat")
    assert percents(table) == {"background": (50, 60), "sky": (30, 30), "cat": (10, 20)}
    assert (table.images, table.unlabelled) == (("d/0.jpg", "d/2.jpg"), ("d/1.jpg",))
    assert percents(import_labels("cvat", "a.xml", keep_empty=True), 1) == {
        "background": (100, 100)
    }


def test_one_tag_may_hold_every_class(write, percents):
    write("a.xml", export(tag("sizes", sky="rest", cat="<5%")))
    table = import_labels("cvat", "a.xml", classes="sky,cat")
    assert percents(table) == {"sky": (95, 100), "cat": (0, 5)}


def test_z_order_masks_and_turned_boxes(write, percents):
    # The mask is the top row of a window of 10 by 2, so the polygon hides 5 of its 10 pixels.
    cat = '<polygon label="cat" z_order="2" points="0,0;5,0;5,10;0,10"/>'
    sky = '<mask label="sky" z_order="1" rle="0, 10, 10" left="0" top="0" width="10" height="2"/>'
    # A quarter turn about the centre makes it 4 wide and 20 high, of which 10 show.
    box = '<box label="cat" xtl="0" ytl="3" xbr="20" ybr="7" rotation="90"/>'
    table = import_labels("cvat", write("a.xml", export(cat + sky, box, cat + tag("sky"))))
    assert percents(table) == {"background": (72.5, 72.5), "sky": (2.5, 2.5), "cat": (25, 25)}
    assert percents(table, 1)["cat"] == (4, 20)
    assert percents(table, 2) == {"background": (0, 75), "sky": (0, 100), "cat": (25, 25)}


def test_annotators_merge_as_observers_do(write):
    write("ann.xml", export(tag("cat", size="10-20%") + tag("sky", size="5%")))
    with ZipFile("bob.zip", "w") as archive:
        archive.writestr("annotations.xml", export(tag("cat", size="40%")))
    import_labels("cvat", ["ann.xml", "bob.zip"], "merged.csv")
    write("typed.csv", "image,observer,sky,cat\nd/0.jpg,ann,5%,10-20%\nd/0.jpg,bob,0,40%")
    merged, typed = read_table("merged.csv").to_dict(), read_table("typed.csv").to_dict()
    assert merged | {"notes": []} == typed | {"notes": []}


def test_images_of_one_name_and_two_sizes_are_not_merged(write):
    write("a.xml", export(tag("cat")))
    write("b.xml", export(tag("cat")).replace('width="20"', 'width="30"'))
    with pytest.raises(InputError, match="another size"):
        import_labels("cvat", ["a.xml", "b.xml"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (export(tag("cat", size="big")), "line 2, class 'cat': 'big' is not a size"),
        (export(tag("cat", size="5%") + tag("cat", size="6%")), "two sizes"),
        (export(tag("cat", size="3")), "--scale"),
        (export('<box label="cat" xtl="1"/>'), "line 2: ytl is missing"),
        (export(tag("sizes", cat="3%")), "If it is a class, pass --classes"),
        (export("", ""), "no image is labelled"),
        ("<annotations><track/></annotations>", "CVAT for images"),
    ],
)
def test_faults(write, text, message):
    with pytest.raises(InputError, match=message):
        import_labels("cvat", write("a.xml", text))


def test_every_choice_of_the_template_is_imported(write):
    (label,) = json.loads(template("cvat", ["background", "cat"], scale="0,5,100"))
    (size,) = label["attributes"]
    assert size["default_value"] == "yes"
    write("a.xml", export(*(tag(label["name"], **{size["name"]: v}) for v in size["values"])))
    table = import_labels("cvat", "a.xml", classes="background,cat")
    assert table.upper[:, 1].tolist() == [1, 0.05, 1, 1]
    assert table.present[:, 1].tolist() == [True, True, True, False]
