"""What images and masks share: the limits, and one rule for orientation."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import EXTRASAMPLES, TiffImageFile

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath

MAX_PIXELS = 150_000_000
_TOO_LARGE = f"has more than {MAX_PIXELS // 10**6} million pixels. Cut it into tiles or shrink it."
_BANDS = "Only grey and RGB can be used: export one or three bands."


@contextmanager
def open_image(path: StrPath) -> Iterator[ImageFile]:
    """Open a file without decoding it. Faults, also while decoding, become `InputError`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            # Given a path, Pillow memory-maps plain TIFFs and scrambles the rotated ones.
            with open(path, "rb") as file, Image.open(file) as image:
                _check_header(image, path)
                yield image
    except Image.DecompressionBombError:
        raise InputError(f"{path} {_TOO_LARGE}") from None
    except UnidentifiedImageError:
        is_tiff = str(path).lower().endswith((".tif", ".tiff"))
        advice = f" It may be damaged, or have further bands. {_BANDS}" if is_tiff else ""
        raise InputError(f"{path} is not a readable image.{advice}") from None
    except (OSError, SyntaxError) as error:  # Pillow reports a broken PNG as a SyntaxError.
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}.") from None


def image_size(path: StrPath) -> tuple[int, int]:
    """Return the (height, width) that `read_image` and `read_mask` give, from the header alone."""
    with open_image(path) as image:
        return image.size if orientation(image) > 4 else (image.height, image.width)


def orientation(image: ImageFile) -> int:
    """Return the EXIF orientation still to be applied, from 1 to 8. Call it before decoding."""
    if isinstance(image, TiffImageFile):  # Pillow turns these itself.
        return 1
    # The PNG class's own method would decode the whole file to look for late tags.
    tag = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    return int(tag) if tag in range(1, 9) else 1


def upright(pixels: NDArray[Any], tag: int) -> NDArray[Any]:
    """Turn pixels as a photo viewer does for the EXIF orientation `tag`."""
    if tag > 4:
        pixels = pixels.swapaxes(0, 1)
    down = -1 if tag in (3, 4, 7, 8) else 1
    across = -1 if tag in (2, 3, 6, 7) else 1
    return np.require(pixels[::down, ::across], requirements=["C", "W"])


def _check_header(image: ImageFile, path: StrPath) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise InputError(f"{path} {_TOO_LARGE}")
    if isinstance(image, TiffImageFile) and 0 in image.tag_v2.get(EXTRASAMPLES, ()):
        raise InputError(f"{path} has further bands that are not transparency. {_BANDS}")
    # A camera's JPEG (MPO) or a TIFF may carry previews, which are not pages.
    if image.format != "MPO" and getattr(image, "is_animated", False):
        size = image.size
        image.seek(1)
        if image.size == size:
            raise InputError(f"{path} is a stack of several pages. Save each as its own file.")
        image.seek(0)
