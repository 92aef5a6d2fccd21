import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmseg_volumetric import audit, evaluate, fit, read_table, write_table
from mmseg_volumetric.apis.fitting.diagnosis import MENDED
from mmseg_volumetric.engine.progress_hook import ProgressHook
from mmseg_volumetric.runs.folder import Run
from mmseg_volumetric.runs.mending import has_blunders, mend
from mmseg_volumetric.sizes import table_from_counts

seeded = settings(derandomize=True, max_examples=25, deadline=None)


def shares_and_table(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(100, 1000, (40, 4))
    counts[::3, 3] = 0
    table = table_from_counts([f"{row}.png" for row in range(40)], list("abcd"), counts)
    return counts / counts.sum(1, keepdims=True), table


def with_blunders(table, rows):
    """The largest class of each of `rows` becomes 1-2%."""
    at = rows, table.target[rows].argmax(1)
    table.lower[at], table.upper[at], table.target[at] = 0.01, 0.02, 0.015
    return table, at


@seeded
@given(st.integers(0, 999))
def test_wrong_sizes_are_mended_and_the_others_kept(seed):
    shares, table = shares_and_table(seed)
    assert not has_blunders(table, shares)
    table, wrong = with_blunders(table, np.arange(0, 40, 4))
    assert has_blunders(table, shares)
    mended = mend(table, shares)
    expected = table.target.copy()
    expected[wrong] = shares[wrong]
    assert np.array_equal(mended.target, expected) and (table.target[wrong] == 0.015).all()
    assert (mended.lower <= expected).all() and (expected <= mended.upper).all()


def test_a_class_that_the_model_always_misses_is_not_the_tables_fault():
    shares, table = shares_and_table(0)
    shares[:, 1] = 0
    assert not has_blunders(table, shares)
    assert np.array_equal(mend(table, shares).target[:, 1], table.target[:, 1])
    # Nor where a few rows cannot add up, and the table is no longer taken on trust.
    assert not has_blunders(with_blunders(table, np.arange(3))[0], shares)
    assert table.infeasible.sum() == 3


def test_a_table_that_adds_up_is_believed_over_a_poor_model():
    shares, table = shares_and_table(0)
    shares[::4] = [1, 0, 0, 0]
    assert not has_blunders(table, shares)
    assert has_blunders(with_blunders(table, np.arange(1, 4))[0], shares)


def test_mending_neither_adds_nor_removes_a_class():
    shares, table = shares_and_table(0)
    shares[:2] = [[0, 0, 0, 1], [1, 0, 0, 0]]
    mended = mend(table, shares)
    assert (mended.target[:2] != table.target[:2]).any()
    assert np.array_equal(mended.upper > 0, table.upper > 0)


@pytest.fixture
def wrong_sizes(plots, tmp_path):
    table, _ = with_blunders(read_table(plots / "sizes.csv"), np.arange(0, 20, 3))
    write_table(table, tmp_path / "sizes.csv")
    return tmp_path / "sizes.csv"


def test_fit_mends_a_table_says_so_and_keeps_it_for_audit(
    plots, new_plots, wrong_sizes, quick, tmp_path, monkeypatch
):
    run = fit(wrong_sizes, plots / "images", tmp_path / "run", **quick)
    assert MENDED in run.findings and "colour, retrial 2" in run.losses
    assert evaluate(run.folder, new_plots / "images", masks=new_plots / "truth").miou > 90
    assert [entry.stated for entry in audit(run.folder)[:7]] == ["1-2%"] * 7

    original = ProgressHook.after_train_iter

    def stop_in_a_retrial(self, runner, *args, **kwargs):
        self.interval = 10
        original(self, runner, *args, **kwargs)
        if "retrial 2" in self.title and runner.iter == 15:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ProgressHook, "after_train_iter", stop_in_a_retrial)
        fit(wrong_sizes, plots / "images", tmp_path / "killed", **quick)
    fit(wrong_sizes, plots / "images", tmp_path / "killed", **quick)
    assert Run.open(tmp_path / "killed").losses == run.losses


def test_without_retrials_the_table_is_taken_as_it_stands(plots, wrong_sizes, quick, tmp_path):
    options = quick["cfg_options"] | {"retrials": 0}
    run = fit(wrong_sizes, plots / "images", tmp_path / "run", model="colour", cfg_options=options)
    assert MENDED not in run.findings and list(run.losses) == ["colour, trial", "colour, final"]
