from math import nan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mmseg_volumetric.sizes.cells import CellError, canonical, parse_cell, percent

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["40%", "40", " 40 % ", "40,0", "~40", "ca. 40%", "4e1", "\uff14\uff10"],
            (0.4, 0.4, 0.4, 1),
        ),
        (["10-20%", "10\u201320", "10 % \u2014 20 %", "10 to 20", "15±5"], (0.1, 0.2, 0.15, 1)),
        (["<5%", "< 5", "≤5", "0-5%"], (0, 0.05, 0.025, 1)),
        ([">65%", ">=65", "65+", "65%+"], (0.65, 1, 0.825, 1)),
        (["0", "0%", "No", "-", "\u2013", "FALSE"], (0, 0, 0, 0)),
        (["yes", "X", ">0", "0-100%"], (0, 1, nan, 1)),
        (["?", "NA", "n/a"], (0, 1, nan, 0)),
        (["12% (10-20%)"], (0.1, 0.2, 0.12, 1)),
        (["12%? (0-20%)"], (0, 0.2, 0.12, 0)),
        (["yes (0-20%)"], (0, 0.2, nan, 1)),
    ],
)
def test_spellings(texts, expected):
    for text in texts:
        assert_allclose(parse_cell(canonical(text)), expected, err_msg=text)


def test_the_unit_applies_only_without_a_percent_sign():
    assert parse_cell("0.4", "fraction").target == 0.4
    assert parse_cell("0.4%", "fraction").target == 0.004


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["120", "90-110%", ">101"], "over 100%"),
        (["20-10%"], "ends below"),
        (["-5"], "negative"),
        (["20-Oct", "Oct-20", "20. Okt", "2026-10-20", "10/20/2026", "10/20", "45950"], "date"),
        (["r", "2a"], "--scale"),
        (["30% (10-20%)"], "outside"),
        (["1 0", "inf", "#DIV/0!", "lots"], "not a size"),
    ],
)
def test_faults_name_their_cause(texts, cause):
    for text in texts:
        with pytest.raises(CellError, match=cause):
            parse_cell(canonical(text))


@seeded
@given(st.text("0123456789.,%-<>e?()±+ ", max_size=10) | st.text(max_size=6))
def test_any_text_is_refused_or_gives_ordered_bounds(text):
    try:
        size = parse_cell(canonical(text))
    except CellError:
        return
    assert 0 <= size.lower <= size.upper <= 1
    assert not size.target < size.lower and not size.target > size.upper


@seeded
@given(st.floats(0, 1))
def test_percentages_keep_every_bit(share):
    assert parse_cell(f"{percent(share)}%").target == share
