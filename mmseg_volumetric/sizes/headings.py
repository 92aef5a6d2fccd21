"""What a column's heading says about its job."""

import re
from collections.abc import Sequence
from functools import lru_cache

from mmseg_volumetric.sizes.text import fold, tidy, unescape

# Within each job, an earlier word wins over a later one.
IMAGE = (
    *("image", "filename", "file", "imagename", "imagefile", "imagefilename", "imagepath"),
    *("filepath", "path", "imgpath", "img", "images", "photo", "picture", "imageid", "photoid"),
)
WEAK_IMAGE = ("name", "id", "frame", "sample")
CLASS = ("class", "classname", "label", "category", "species", "taxon")
SIZE = ("size", "cover", "coverage", "percent", "percentage", "share", "fraction", "area", "value")
OBSERVER = ("observer", "annotator", "rater", "labeller", "labeler", "observerid", "annotatorid")
SUMMARY = ("total", "totals", "sum", "mean", "average", "grandtotal", "subtotal", "totalcover")
METADATA = (
    *("id", "index", "no", "nr", "number", "row", "plot", "site", "quadrat", "transect", "sample"),
    *("station", "replicate", "rep", "year", "month", "day", "week", "date", "time", "depth"),
    *("elevation", "altitude", "slope", "latitude", "longitude", "lat", "lon", "long", "width"),
    *("height", "age", "temperature", "temp", "ph", "count", "fold", "split", "frame"),
    *("confidence", "note", "notes", "comment", "comments", "remarks"),
)

_PERCENT_MARK = re.compile(
    r"\s*[(\[]\s*(?:in )?(?:%|percent)(?: cover)?\s*[)\]]$|\s*%$|^%\s*", re.I
)


def class_name(heading: str) -> str:
    """Return the class that a heading such as "grass (%)" names."""
    return _PERCENT_MARK.sub("", name := unescape(tidy(heading))) or name


def says_percent(heading: str) -> bool:
    return bool(_PERCENT_MARK.search(tidy(heading))) or key(heading) in ("percent", "percentage")


@lru_cache(4096)
def key(heading: str) -> str:
    """Reduce a heading such as "Depth (m)" or "File_name" to a word of the lists above."""
    return re.sub(r"[(\[].*[)\]]|[\s.%#*-]", "", fold(heading))


def find(headings: Sequence[str], words: Sequence[str]) -> int | None:
    keys = [key(heading) for heading in headings]
    for word in words:
        if word in keys:
            return keys.index(word)
    return None


def is_metadata(heading: str) -> bool:
    return key(heading) in METADATA or fold(heading).endswith((" id", " no", " number"))
