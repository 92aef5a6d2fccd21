import re
from datetime import date
from zipfile import ZipFile

import openpyxl
import pytest

from mmseg_volumetric import InputError
from mmseg_volumetric.sizes import grid, read_classes, read_list, read_table

PLAIN = "image,forêt,soil\nà.jpg,12.5,87.5\n000032,10-20%,80\n"


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        PLAIN.replace("-", "\u2013").encode("cp1252"),
        PLAIN.replace("\n", "\r").encode(),
        ("sep=;\n" + PLAIN.replace(",", ";").replace(".5", ",5")).encode(),
        PLAIN.replace("12.5", '"12,5"').replace(",", ", ", 2).encode(),
        ("Survey, spring\nFile:,plots\n\n" + PLAIN + ",,\nMean,13,84\n").encode(),
        PLAIN.replace("image", "File Name").replace("\n", ",,\n").encode(),
        PLAIN.replace("image", "").encode(),
        PLAIN.replace("soil\n", "soil\n,%,%\n").encode(),
        PLAIN.replace("000032", "image,forêt,soil\n000032").encode(),
        "forêt,soil,scan\n12.5,87.5,à.jpg\n10-20%,80,000032".encode(),
    ],
)
def test_ordinary_text_files_read_alike(tmp_path, data):
    (tmp_path / "t.csv").write_bytes(data)
    table = read_table(tmp_path / "t.csv")
    assert (table.images, table.classes) == (("à.jpg", "000032"), ("forêt", "soil"))
    assert table.upper.tolist() == [[0.125, 0.875], [0.2, 0.8]]


def test_another_code_page_by_name(tmp_path):
    (tmp_path / "t.csv").write_bytes("image,лес\na,100%".encode("cp1251"))
    assert read_table(tmp_path / "t.csv", {"encoding": "cp1251"}).classes == ("лес",)


def save_workbook(path, sheets, formats=None):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cell, number_format in (formats or {}).items():
        sheet[cell].number_format = number_format
    book.save(path / "t.xlsx")
    return path / "t.xlsx"


def test_workbook_cells_read_as_they_are_shown(tmp_path):
    rows = [["Survey"], [], ["image", "a", "b"], [32, 0.07, 93], [33.0, "<5%", True]]
    formats = {"A4": "000000", "B4": "0%", "C4": '0"%"'}
    table = read_table(save_workbook(tmp_path, {"Notes": [["x", "y"]], "Data": rows}, formats))
    assert (table.images, table.rows) == (("000032", "33"), (4, 5))
    assert table.upper.tolist() == [[0.07, 0.93], [0.05, 1]]


@pytest.mark.parametrize(
    ("cell", "cause"), [(date(2026, 10, 20), "looks like a date"), ("=1+1", "no stored result")]
)
def test_workbook_faults(tmp_path, cell, cause):
    path = save_workbook(tmp_path, {"Data": [["image", "a"], ["1", "5%"], ["2", cell]]})
    with pytest.raises(InputError, match=f"sheet 'Data', row 3, column 'a'.*{cause}"):
        read_table(path)


def test_formulas_give_their_stored_results(tmp_path):
    rows = [["image", "a", "b"], ["x", 60, 40], [], ["y", "=1+29", 70], ["z", 20, 80]]
    path = save_workbook(tmp_path, {"Data": rows})
    with ZipFile(path) as book, ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in book.namelist():
            saved.writestr(
                name, re.sub(rb"</f><v ?/>|</f><v></v>", b"</f><v>30</v>", book.read(name))
            )
    assert read_table(tmp_path / "saved.xlsx").target[:, 0].tolist() == [0.6, 0.3, 0.2]


def test_two_tables_in_a_workbook_need_a_choice(tmp_path):
    path = save_workbook(tmp_path, {name: [["image", name], ["1", 100]] for name in ("A", "B")})
    with pytest.raises(InputError, match="--sheet"):
        read_table(path)
    assert read_table(path, {"sheet": "b"}).classes == ("B",)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("t.xlsx", "not a readable xlsx"), ("t.xls", "Save it as"), ("t.csv", "not text")],
)
def test_other_files_are_refused(tmp_path, name, cause):
    with pytest.raises(InputError, match="cannot be read"):
        read_table(tmp_path / name)
    (tmp_path / name).write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / name)


def test_the_limit_on_cells(read, monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 3)
    with pytest.raises(InputError, match="million cells"):
        read("image,a / 1,5% / 2,5%")


@pytest.mark.parametrize("reader", [read_classes, read_list])
def test_lists(tmp_path, reader):
    path = tmp_path / "list.txt"
    path.write_bytes("# note\r\nforêt \r\n\r\npotted plant".encode("utf-16"))
    assert reader(path) == ("forêt", "potted plant")
    path.write_text("a\nb\na\n")
    with pytest.raises(InputError, match="line 3"):
        reader(path)
    path.write_text("\n")
    with pytest.raises(InputError, match="empty"):
        reader(path)


def test_a_note_beside_a_workbooks_table_is_a_column_without_a_heading(tmp_path):
    book = openpyxl.Workbook()
    for row in (["image", "moss"], ["a.jpg", "100%", None, None, "wet"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="has values but no heading"):
        read_table(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", {"classes": ["moss"]}).upper.tolist() == [[1]]
