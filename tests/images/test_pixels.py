import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from mmseg_volumetric import InputError
from mmseg_volumetric.images import decoding, image_size, intensity_range, read_image, read_mask

RAMP = np.arange(12, dtype=np.uint8).reshape(3, 4)


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("L", "jpg"), ("LA", "png"), ("P", "gif"), ("RGBA", "png"), ("RGBA", "tif"), ("CMYK", "jpg")],
)
def test_every_mode_becomes_rgb(tmp_path, mode, suffix):
    colour = (102, 102, 102) if mode[0] == "L" else (204, 102, 51)
    Image.new("RGB", (5, 4), colour).convert(mode).save(tmp_path / f"a.{suffix}")
    pixels = read_image(tmp_path / f"a.{suffix}")
    assert pixels.dtype == np.uint8 and pixels.flags.writeable
    assert_allclose(pixels, np.full((4, 5, 3), colour), atol=3)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("tag", range(1, 9))
def test_images_masks_and_sizes_follow_one_exif_rule(tmp_path, tag, suffix):
    image, path = Image.fromarray(RAMP), tmp_path / f"a.{suffix}"
    image.getexif()[274] = tag
    image.save(path, exif=image.getexif())
    expected = np.asarray(ImageOps.exif_transpose(image))
    assert_array_equal(read_image(path)[..., 0], expected)
    assert_array_equal(read_mask(path, 12), expected)
    assert image_size(path) == expected.shape


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_twelve_bit_data_is_not_black(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    cv2.imwrite(str(path), np.array([[0, 2048, 4095]], np.uint16))
    assert read_image(path)[0, :, 0].tolist() == [0, 128, 255]
    cv2.imwrite(str(path), np.array([[[0, 2048, 4095]]], np.uint16))  # In blue, green, red order.
    assert read_image(path)[0, 0].tolist() == [255, 128, 0]


def test_one_range_keeps_grey_levels_comparable(tmp_path):
    paths = [tmp_path / name for name in ("dark.png", "bright.png", "plain.png")]
    for path, top in zip(paths, (1200, 3000), strict=False):
        values = np.repeat([1000, 1100, top], 1000).reshape(30, 100).astype(np.uint16)
        values[-1, -1] = 65535
        Image.fromarray(values).save(path)
    Image.fromarray(RAMP).save(paths[2])
    assert intensity_range(paths) == (1000, 3000)
    assert intensity_range(paths[2:]) is None
    levels = [read_image(path, value_range=(1000, 3000)) for path in paths]
    assert levels[0][15, 0, 0] == levels[1][15, 0, 0] == 13  # 255 * 100 / 2000
    assert_array_equal(levels[2][..., 0], RAMP)


def test_floats_with_gaps(tmp_path):
    Image.fromarray(np.array([[np.nan, 0.2, 1]], np.float32)).save(tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif")[0, :, 0].tolist() == [0, 51, 255]


def test_a_big_jpeg_can_decode_small(tmp_path):
    Image.new("RGB", (800, 600)).save(tmp_path / "a.jpg")
    assert read_image(tmp_path / "a.jpg", min_size=100).shape == (150, 200, 3)


def test_refusals(tmp_path, monkeypatch):
    image = Image.effect_noise((64, 64), 50)
    image.save(tmp_path / "stack.tif", save_all=True, append_images=[image])
    image.convert("RGBX").save(tmp_path / "bands.tif")
    image.save(tmp_path / "a.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:500])
    (tmp_path / "text.jpg").write_text("text")
    causes = {"stack.tif": "stack", "bands.tif": "bands", "cut.png": "truncated"}
    for name, cause in (causes | {"text.jpg": "not a readable", "none.png": "No such"}).items():
        with pytest.raises(InputError, match=f"{name} .*{cause}"):
            read_image(tmp_path / name)
    monkeypatch.setattr(decoding, "MAX_PIXELS", 64 * 64 - 1)
    with pytest.raises(InputError, match="million pixels"):
        image_size(tmp_path / "a.png")
