import pytest
from PIL import Image

from mmseg_volumetric.annotate.job import Job


@pytest.fixture
def table(tmp_path):
    return tmp_path / "sizes.csv"


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("a.png", "b.tif", "c.jpg"):
        Image.new("RGB", (60, 40), "teal").save(tmp_path / "photos" / name)
    return tmp_path / "photos"


@pytest.fixture
def make_job(photos, table):
    return lambda classes="background,cat,dog", **options: Job(photos, classes, table, **options)
