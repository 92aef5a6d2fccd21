"""Rules that hold for the source tree and the manual as a whole."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# From the bottom up. The first six must work without torch.
LAYERS = [
    *("errors", "files", "images", "sizes", "annotate", "runs", "functional", "compat"),
    *("datasets", "models", "engine", "methods", "plugin", "apis", "cli"),
]
WITHOUT_TORCH = LAYERS[:6]
UPSTREAM = {"mmcv", "mmengine", "mmseg"}


def imported_names(layer):
    package = ROOT / "mmseg_volumetric"
    for path in [*package.glob(f"{layer}.py"), *package.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from (f"{prefix}{alias.name}".split(".") for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_point_down(layer):
    names = list(imported_names(layer))
    own = {name[1] for name in names if name[0] == "mmseg_volumetric"}
    assert names and own <= set(LAYERS[: LAYERS.index(layer) + 1])
    libraries = {name[0] for name in names}
    if layer in WITHOUT_TORCH:
        assert not libraries & {"torch", *UPSTREAM}
    if layer == "functional":
        assert not libraries & UPSTREAM and own == {"functional"}


def test_every_package_is_a_layer():
    names = {path.stem for path in (ROOT / "mmseg_volumetric").iterdir()}
    assert {name for name in names if not name.startswith("__")} == set(LAYERS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
