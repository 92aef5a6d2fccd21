import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from mmseg_volumetric import InputError, check, read_table
from mmseg_volumetric.annotate.sheet import Conflict

BLANK, CAT, DOG = ["", "", ""], ["rest", "4-8%", "0"], ["rest", "0", "8-15%"]


def test_outside_edits_and_habits_are_kept(make_job, table):
    job = make_job()
    job.save(0, BLANK, CAT)
    typed = "Survey;;;;\ndog (%);file;notes;Cat;background\n12,5;B;süß;;rest\n;gone.jpg;;50;rest\n"
    table.write_text(typed, encoding="cp1252")
    table.chmod(0o640)
    assert job.visit(1)["cells"] == ["rest", "", "12,5"]
    job.save(2, BLANK, DOG)
    assert table.read_text("utf-8-sig") == typed + "8-15%;c.jpg;;;rest\n"
    assert table.stat().st_mode & 0o777 == 0o640


def test_an_edit_during_the_write_is_not_overwritten(make_job, table, monkeypatch):
    job, theirs = make_job(), "image,background,cat,dog\nb.tif,rest,9%,0\n"
    monkeypatch.setattr(os, "fsync", lambda _: table.write_text(theirs))
    with pytest.raises(Conflict):
        job.save(0, BLANK, CAT)
    assert table.read_text() == theirs


def test_answers_that_a_stale_copy_overwrote_can_be_put_back(make_job, table):
    job = make_job()
    job.save(0, BLANK, CAT)
    stale = table.read_text().replace("4-8%", "50%")
    job.save(1, BLANK, DOG)
    table.write_text(stale)
    job = make_job()
    assert job.visit(0)["lost"] == ["b.tif"]
    job.settle_lost(restore=True)
    assert table.read_text() == stale + "b.tif,rest,0,8-15%\n"
    table.write_text(stale)
    job.settle_lost(restore=False)
    assert job.visit(0)["lost"] == [] and table.read_text() == stale


def test_writers_take_turns(make_job, photos, table):
    for number in range(13):
        Image.new("L", (2, 2)).save(photos / f"{number}.png")
    jobs = make_job(), make_job()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda index: jobs[index % 2].save(index, BLANK, CAT), range(16)))
    assert len(check(table, photos)) == 16
    with pytest.raises(Conflict, match="another tab"):
        jobs[0].save(1, BLANK, DOG)


def test_a_class_added_later_is_unknown_in_earlier_rows(make_job, table):
    table.write_text("image,cat\na.png,10%\n")
    make_job("cat,dog", background="soil").save(1, BLANK, DOG)
    assert table.read_text() == "image,cat,soil,dog\na.png,10%,rest,?\nb.tif,0,rest,8-15%\n"


@pytest.mark.parametrize(
    "classes", [["=cmd", "@b", "c"], ["total", "depth", "image"], ["class", "area", "c"]]
)
def test_odd_names_stay_text_and_read_back(make_job, photos, table, classes):
    Image.new("L", (2, 2)).save(photos / "=1+1.png")
    make_job(classes).save(0, BLANK, CAT)
    make_job(classes).save(1, BLANK, DOG)
    assert not any(
        cell.startswith(("=", "@")) for cell in table.read_text().replace("\n", ",").split(",")
    )
    assert (read_table(table).images, read_table(table).classes) == (
        ("=1+1.png", "a.png"),
        tuple(classes),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,cat,dog\na.png,0.4,0.6", "holds fractions"),
        ("image,cat,dog\na.png,1,3", "reads with no option"),
        ("image,class,size\na.png,cat,5%", "one column for each class"),
        ("image,sheep\na.png,5%", "no column for any"),
        ("image,cat\na.png,5%\nA,6%", "row 3: 'A' has sizes in an earlier row"),
    ],
)
def test_tables_that_would_be_spoiled_are_refused(make_job, table, text, message):
    table.write_text(text)
    with pytest.raises(InputError, match=message):
        make_job()


def test_it_starts_at_the_first_unlabelled_image_or_where_it_stopped(make_job, table):
    table.write_text("image,background,cat,dog\na.png,rest,5%,0\n")
    assert make_job().describe()["start"] == 1
    assert make_job().visit(2)["next"] == 1
    assert make_job().describe()["start"] == 2


def test_a_long_table_stays_whole_between_its_read_backs(make_job, photos, table):
    rows = [f"{number}.png,rest,0,{number % 50 + 1}%" for number in range(300)]
    table.write_text("\n".join(["image,background,cat,dog", *rows, ""]))
    job = make_job()
    for index, seen, cells in [(0, BLANK, CAT), (1, BLANK, CAT), (0, CAT, BLANK), (1, CAT, DOG)]:
        view = job.save(index, seen, cells)
    assert table.read_text().splitlines()[1:] == [*rows, "a.png,,,", "b.tif,rest,0,8-15%"]
    assert view == make_job().visit(1) and view["labelled"] == 1
