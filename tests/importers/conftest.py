import json

import pytest


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Write text, or anything else as JSON, and return the name."""

    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return name

    return write


@pytest.fixture
def percents():
    """Return the bounds of a row's classes that are not absent, in percent."""

    def percents(table, row=0):
        bounds = zip(table.classes, table.lower[row], table.upper[row], strict=True)
        return {c: (round(100 * low, 3), round(100 * high, 3)) for c, low, high in bounds if high}

    return percents
