from math import nan

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mmseg_volumetric import InputError, ReadOptions
from mmseg_volumetric.sizes.cells import parse_cell


def test_every_kind_of_cell(read):
    table = read("image,background,cat,sofa,person / a,rest,10-20%,40%, / b,>65%,<5%,?,yes")
    assert table.classes == ("background", "cat", "sofa", "person")
    assert_allclose(table.lower, [[0.4, 0.1, 0.4, 0], [0.65, 0, 0, 0]])
    assert_allclose(table.upper, [[0.5, 0.2, 0.4, 0], [1, 0.05, 1, 1]])
    assert_allclose(table.target, [[0.45, 0.15, 0.4, 0], [0.825, 0.025, nan, nan]])
    assert table.present.tolist() == [[True, True, True, False], [True, True, False, True]]


def test_rest_follows_the_other_cells(read):
    table = read("image,soil,a,b,c / 1,rest,70%,20%,10% / 2,rest,yes,30%,0 / 3,rest,80%,40%,0")
    assert table.upper[:, 0].tolist() == [0, 0.7, 0]
    assert_allclose(table.target[:, 0], [0, nan, 0])
    assert not table.present[:, 0].any()


def test_fractions_read_as_percentages_where_rows_add_up_to_one(read):
    table = read("image,a,b / 1,0.4,0.6 / 2,1,0")
    assert table.target.tolist() == [[0.4, 0.6], [1, 0]]
    assert "Unit: fraction" in table.describe()


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        ("image,a / 1,0.4 / 2,0.2", {"unit": "fraction"}, 0.4),
        ("image,a / 1,0.4 / 2,20%", {"unit": "percent"}, 0.004),
        ("image,a / 1,1 / 2,1 / 3,0.5", {"unit": "percent"}, 0.01),
        ("image,a / 1,3 / 2,5", {"unit": "percent"}, 0.03),
        ("image,a / 1,3 / 2,5", {"scale": "daubenmire"}, 0.375),
        ("image,a / 1,r / 2,2a", {"scale": "braun-blanquet"}, 0.025),
        ("image,b,a / 1,0,1 / 2,1,0", {"scale": "tags"}, nan),
        ("image,b,a / 1,40%, / 2,0,10%", {"empty": "absent"}, 0),
        ("image,b,a / 1,40%, / 2,0,10%", {"empty": "unknown"}, nan),
        ("image,b,a / 1,90,60 / 2,70,70", {"normalise": True}, 0.4),
    ],
)
def test_a_doubtful_table_stops_and_names_the_option_that_decides(read, text, option, expected):
    with pytest.raises(InputError, match=f"--{next(iter(option))}"):
        read(text)
    assert_allclose(read(text, **option).target[0, -1], expected)


def test_a_heading_can_state_the_unit(read):
    table = read("image,moss (%) / 1,0.4 / 2,1")
    assert table.classes == ("background", "moss")
    assert table.target[:, 1].tolist() == [0.004, 0.01]


def test_rows_without_sizes_are_skipped_and_counted(read):
    table = read("image,a,b / 1,, / 2,100%,0 / 3")
    assert (table.images, table.rows, table.unlabelled) == (("2",), (3,), ("1", "3"))
    assert "skipped: 2" in table.describe()


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("weather", "dry wet dry dry"),
        ("Depth (m)", "3 4.5 3 8"),
        ("season", "2019 2019 2020 2021"),
        ("q", "11 12 13 14"),
        ("Total", "100 100 100 100"),
        ("all", "100 100 100 100"),
        ("moisture", "5.5 8 7 3"),
    ],
)
def test_other_columns_never_become_classes(read, heading, cells):
    rows = (f"{i}.jpg,{20 + 5 * i},{80 - 5 * i},{cell}" for i, cell in enumerate(cells.split()))
    text = " / ".join([f"image,grass,soil,{heading}", *rows])
    with pytest.raises(InputError, match="--classes"):
        read(text)
    table = read(text, classes=["grass", "soil"])
    assert table.classes == ("grass", "soil")
    assert f"Ignored columns: {heading}" in table.describe()


def test_an_ignored_column_of_sizes_is_reported(read):
    assert "'dog' holds sizes" in read("image,cat,dog / 1,10%,5%", classes=["cat"]).warnings[0]


def test_classes_set_the_channel_order_and_may_add_the_background(read):
    table = read(
        "image,Dog,potted_plant / 1,60%,40% / 2,95%,0", classes="potted plant,background,dog"
    )
    assert table.classes == ("potted plant", "background", "dog")
    assert_allclose(table.target, [[0.4, 0, 0.6], [0, 0.05, 0.95]])


@pytest.mark.parametrize(
    ("second_row", "options", "classes"),
    [
        ("90%", {}, ("background", "cat")),
        ("91%", {}, ("cat",)),
        ("90%", {"background": "none"}, ("cat",)),
        ("91%", {"background": "soil"}, ("soil", "cat")),
    ],
)
def test_the_remainder_threshold(read, second_row, options, classes):
    assert read(f"image,cat / 1,30% / 2,{second_row} / 3,100%", **options).classes == classes


def test_a_blank_background_column_takes_the_remainder(read):
    assert read("image,cat,background / 1,30%, / 2,10%,").target[:, 1].tolist() == [0.7, 0.9]


def test_tags_without_a_background_are_questioned(read):
    text = "image,cat,dog / 1,yes,no / 2,no,yes"
    assert "--background" in read(text).warnings[0]
    assert not read(text, background="none").warnings


def test_rows_that_cannot_add_up_are_kept_with_one_warning(read):
    table = read("image,a,b,c / 1,33,33,33 / 2,70,60,0 / 3,50,50,0 / 4,10,10,10")
    assert table.infeasible.tolist() == [False, True, False, True]
    assert len(table.warnings) == 1 and "2 of 4 rows" in table.warnings[0]
    bad = table.select(table.infeasible)
    assert (bad.images, bad.rows, bad.target[0, 0]) == (("2", "4"), (3, 5), 0.7)


def test_the_long_form_equals_the_wide(read):
    wide = read("image,cat,dog / a,10-20%,40% / b,,5%")
    long = read("Species,Cover,Photo,year / cat,10-20%,a,1 / Dog,5%,b,1 / dog,40%,a,1")
    assert long.images == wide.images
    assert long.upper.tolist() == wide.upper.tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (("10-20%", "30%"), (0.1, 0.3, 0.225, True)),
        (("0", "10%"), (0, 0.1, 0.05, False)),
        (("yes", "10%"), (0.1, 0.1, 0.1, True)),
        (("?", "0"), (0, 0, 0, False)),
        (("?", "yes"), (0, 1, nan, True)),
        (("yes", "0"), (0, 1, nan, False)),
    ],
)
def test_observers_are_merged(read, cells, expected):
    table = read("image,observer,cat / a,Ann,{} / b,Ann,50% / a,Bo,{}".format(*cells))
    assert table.images == ("a", "b")
    merged = [part[0, -1] for part in (table.lower, table.upper, table.target, table.present)]
    assert_allclose(merged, expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("image,cat / a,10% / b,120%", {}, r"sizes.csv, row 3, column 'cat': '120%' is over 100%"),
        ("Title /  / image,cat / a,20-Oct", {}, r"row 4, column 'cat': '20-Oct' looks like a date"),
        ("image,cat,Cat / a,10%,5%", {}, "'Cat' heads both column 2 and column 3"),
        ("image,cat,dgo / a,10%,5%", {"classes": "cat,dog"}, "no column for the class 'dog'.*dgo"),
        ("image,class,size / a,dgo,5%", {"classes": "cat,dog"}, "row 2.*Did you mean 'dog'"),
        ("image,cat / a,10% / a,5%", {}, "row 3, column 'image': 'a' is in row 2 too.*observer"),
        ("image,rater,cat / a,Bo,10% / a,bo,5%", {}, "same observer"),
        ("image,class,size / a,cat,5% / a,cat,9%", {}, "row 2.*'cat' in row 3 too"),
        ("image,a,b / 1,rest,rest", {}, "row 2, column 'b': 'rest' is the second"),
        ("image,a / 1,7", {"scale": "daubenmire"}, "'7' is not a code of the scale daubenmire"),
        ("image,a,b / 1,.4,.6 / 2,.5,.5 / 3,40,0", {}, "row 4, column 'a': '40' is over 100%"),
        ("image,cat / ,10%", {}, "row 2, column 'image': sizes without an image name"),
        ("image,cat / a,12,5", {}, "row 2 has 3 cells"),
        ('image,cat,n / a,5%,"x / b,9%,y', {"classes": ["cat"]}, "row 2.*quote"),
        ("a.jpg,10,20 / b.jpg,30,40", {}, "no row of headings"),
        ("cat,dog / 10%,20%", {}, "no column of image names"),
        ("image,cat", {}, "no rows"),
        ("image,cat / a,", {}, "none has a size"),
        ("", {}, "holds no table"),
        ("image,cat / a,5%", {"units": "percent"}, "'units' is not a table option"),
    ],
)
def test_bad_input_names_place_and_cause(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_options_survive_a_config(tmp_path):
    (tmp_path / "classes.txt").write_text("cat\ndog\n")
    options = ReadOptions(classes=tmp_path / "classes.txt", normalise=True)
    assert options.to_dict() == {"classes": ("cat", "dog"), "normalise": True}
    assert ReadOptions.from_dict({"classes": ["cat", "dog"], "normalise": True}) == options


def test_a_class_that_is_once_half_of_the_image_is_no_total(read):
    table = read("image,soil,cat,dog / a,rest,10-20%,40% / b,50%,12.5%,37.5% / c,rest,0,5%")
    assert table.classes == ("soil", "cat", "dog")


def test_a_listed_class_with_no_size_is_reported(read):
    text = "image,class,size / a,soil,100% / a,moss, / b,moss,100% / c,moss,"
    assert read(text).cautions[0].startswith("1 rows name a class with no size, such as row 3.")
    assert not read(text, empty="absent").cautions


@pytest.mark.parametrize("cell", ["0-100%", "0-0", "5-5%", "0.1-0.7%", "12.25-100", "100%"])
def test_cells_that_are_read_in_bulk_follow_the_grammar(read, cell):
    table = read(f"image,soil,moss / a,rest,{cell}", unit="percent")
    fields = table.lower, table.upper, table.target, table.present
    assert_array_equal([field[0, 1] for field in fields], parse_cell(cell))
