"""The labelling set-ups whose exports `import` reads with no option."""

import json
from collections.abc import Sequence

from lxml import etree
from lxml.builder import E

from mmseg_volumetric.errors import InputError
from mmseg_volumetric.files import StrPath, refuse_overwrite, write_text
from mmseg_volumetric.sizes.cells import REST
from mmseg_volumetric.sizes.importers.answers import TAG
from mmseg_volumetric.sizes.layout import BACKGROUND
from mmseg_volumetric.sizes.lists import class_names
from mmseg_volumetric.sizes.scales import Scale, bucket_cells
from mmseg_volumetric.sizes.text import fold

TOOLS = ("label-studio", "cvat")


def template(
    tool: str,
    classes: Sequence[str] | StrPath,
    output: StrPath | None = None,
    *,
    scale: str | Sequence[float] | Scale = "graded",
    overwrite: bool = False,
) -> str:
    """Return the set-up with which "label-studio" or "cvat" asks for each class's size.

    The class named background is left out, as it takes what the others leave.
    """
    if tool not in TOOLS:
        raise InputError(f"'{tool}' is not a tool. Choose from {', '.join(TOOLS)}.")
    listed = class_names(classes)
    names = [name for name in listed if fold(name) != BACKGROUND]
    cells = bucket_cells(scale)
    extra = [REST, "?"] if len(names) == len(listed) else ["?"]
    choices = [*cells, *extra] if cells else []
    text = _label_studio(names, choices) if tool == "label-studio" else _cvat(names, choices)
    if output is not None:
        refuse_overwrite(output, overwrite)
        write_text(output, text)
    return text


def _label_studio(names: list[str], choices: list[str]) -> str:
    view = E.View(E.Image(name="image", value="$image"))
    for name in names:
        if "$" in name or not name.isprintable():
            raise InputError(f"Label Studio would not show the class {name!r} as text. Rename it.")
        control = {"name": f"size_{name}", "toName": "image"}
        view.append(E.Header(value=name if choices else f"{name} (%)", size="5"))
        if choices:
            options = (E.Choice(value=choice) for choice in choices)
            view.append(E.Choices(*options, **control, choice="single", showInline="true"))
        else:
            view.append(E.Number(**control, min="0", max="100", step="0.1"))
    return str(etree.tostring(view, encoding="unicode", pretty_print=True))


def _cvat(names: list[str], choices: list[str]) -> str:
    # CVAT fills in the default unasked, so it must claim no size.
    size = {
        "name": "size",
        "input_type": "select" if choices else "text",
        "mutable": False,
        "values": list(dict.fromkeys([TAG, *choices])),
        "default_value": TAG,
    }
    labels = [{"name": name, "type": "tag", "attributes": [size]} for name in names]
    return json.dumps(labels, indent=2, ensure_ascii=False) + "\n"
