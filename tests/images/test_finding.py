import pytest

from mmseg_volumetric import InputError
from mmseg_volumetric.images import list_images, match_images, match_masks


@pytest.fixture
def folder(tmp_path):
    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return tmp_path

    return make


def test_listing_is_sorted_and_skips_hidden_files_and_link_circles(folder):
    root = folder("b.JPG", "a/c.tif", "._b.JPG", ".cache/d.png", "notes.txt")
    (root / "a/up").symlink_to(root)
    assert list_images(root) == [root / "a/c.tif", root / "b.JPG"]


def test_an_empty_folder_reports_what_it_holds(folder):
    with pytest.raises(InputError, match=r"Sought: \.jpg.*Found: \.heic \(2\)"):
        list_images(folder("a.HEIC", "b.heic"))
    with pytest.raises(InputError, match="does not exist"):
        list_images(folder() / "none")


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("img_1", "IMG_1.JPG"),
        ("img_1.png", "IMG_1.JPG"),
        ("32", "000032.jpg"),
        ("32.0", "000032.jpg"),
        ("v1.2", "v1.2.png"),
        ("site\\a.jpg", "site/a.jpg"),
        ("a.jpg", "a.jpg"),
        ("deep", "site/x/deep.png"),
        ("C:\\photos\\site\\a.jpg", "site/a.jpg"),
        ("fore\u0302t\xa02", "forêt 2.png"),
    ],
)
def test_spellings(folder, name, file):
    root = folder(
        "IMG_1.JPG",
        "000032.jpg",
        "v1.2.png",
        "a.jpg",
        "site/a.jpg",
        "site/x/deep.png",
        "forêt 2.png",
    )
    assert match_images([name], root) == [root / file]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["b", "a"], "t.csv, row 9: 'a' fits several images"),
        (["b", "B.jpg"], "row 9: 'B.jpg' and 'b' both stand for"),
        (["three/a.jpg", "b"], r"row 2: no image for 'three/a.jpg'.*1 of 2"),
    ],
)
def test_faults(folder, names, message):
    root = folder("one/a.jpg", "two/a.jpg", "b.jpg")
    with pytest.raises(InputError, match=message):
        match_images(names, root, source="t.csv", rows=(2, 9))


def test_masks_are_found_beside_their_images_and_may_be_optional(folder):
    root = folder("a.jpg", "b.jpg")
    with pytest.raises(InputError, match="JPEG"):
        match_masks(["a.jpg"], root)
    folder("a.png")
    assert match_masks(["a.jpg", "b.jpg"], root, required=False) == [root / "a.png", None]
