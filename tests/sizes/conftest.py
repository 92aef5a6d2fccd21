import pytest

from mmseg_volumetric.sizes import read_table


@pytest.fixture
def read(tmp_path):
    """Read a table from text in which " / " ends a row."""

    def read(text, **options):
        path = tmp_path / "sizes.csv"
        path.write_text(text.replace(" / ", "\n"), encoding="utf-8")
        return read_table(path, options)

    return read
