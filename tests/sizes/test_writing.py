from math import nan
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mmseg_volumetric import InputError, SizeTable, read_table, write_table
from mmseg_volumetric.sizes import table_from_shares

HERE = Path(__file__).parent
NAMES = ["cat", "total", "year", "class", "size", "image", "=1+1", "'-a", 'a,"b"', "é;", "x (%)"]


@st.composite
def labels(draw):
    lower, target, upper = sorted(
        draw(st.floats(0, 1) | st.sampled_from([0.0, 1.0])) for _ in "abc"
    )
    if upper == 0:
        return 0, 0, 0, False
    target = draw(st.sampled_from([target, (lower + upper) / 2, nan]))
    return lower, upper, target, draw(st.booleans())


@st.composite
def tables(draw):
    names = st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True)
    images, classes = draw(names), draw(names)
    cells = np.array([[draw(labels()) for _ in classes] for _ in images], float)
    lower, upper, target, present = cells.transpose(2, 0, 1)
    return SizeTable(tuple(images), tuple(classes), lower, upper, target, present > 0)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(tables(), st.sampled_from(["t.csv", "t.tsv"]))
def test_any_table_reads_back_identically(tmp_path_factory, table, name):
    path = tmp_path_factory.getbasetemp() / name
    write_table(table, path, overwrite=True)
    copy = read_table(path)
    assert (copy.images, copy.classes) == (table.images, table.classes)
    for field in ("lower", "upper", "target", "present"):
        assert_array_equal(getattr(copy, field), getattr(table, field))


def test_format_1_stays_readable():
    table = read_table(HERE / "format_1.csv")
    assert table.images == ("0001.jpg", "site a/0002", "=3.png")
    assert table.classes == ("background", "cat", "sofa", "-person")
    assert table.unlabelled == ("0004.jpg",)
    assert_allclose(table.lower, [[0.4, 0.1, 0.4, 0], [0.65, 0, 0, 0], [0.123456, 0.1, 0, 0]])
    assert_allclose(table.upper, [[0.5, 0.2, 0.4, 0], [1, 0.05, 1, 1], [0.123456, 0.4, 0.1, 0.3]])
    assert_allclose(table.target[2], [0.123456, 0.2, 0.05, nan])
    assert table.present[2].tolist() == [True, True, False, False]

    table = read_table(HERE / "format_1_as_written.csv")
    assert (table.images, table.classes) == (("a.jpg", "mean"), ("total", "slope (%)"))
    assert table.upper.tolist() == [[0.1, 0.2], [0, 0.1]]


@pytest.mark.parametrize("name", ["format_1.csv", "format_1_as_written.csv"])
def test_format_1_is_what_is_written(tmp_path, name):
    write_table(read_table(HERE / name), tmp_path / name)
    expected = (HERE / name).read_text().replace("rest", "40-50%")
    assert (tmp_path / name).read_text().replace("rest", "40-50%") == expected


def test_an_uneven_rest_is_written_as_rest(read, tmp_path):
    write_table(read("image,soil,a,b / 1,rest,yes,30%"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1] == "1,rest,yes,30%"


def test_labels_are_not_overwritten_unasked_or_by_a_bad_table(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("mine")
    with pytest.raises(InputError, match="--overwrite"):
        write_table(table_from_shares(["a"], ["cat"], [[1]]), path)
    with pytest.raises(InputError, match="distinct names"):
        write_table(table_from_shares(["a", "a"], ["cat"], [[1], [1]]), path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
