"""Train semantic segmenters from rough class sizes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mmseg_volumetric.annotate import annotate_images as annotate_images
    from mmseg_volumetric.apis.conversion import convert as convert
    from mmseg_volumetric.apis.data import Data as Data
    from mmseg_volumetric.apis.demo import demo as demo
    from mmseg_volumetric.apis.evaluate import evaluate as evaluate
    from mmseg_volumetric.apis.fitting import fit as fit
    from mmseg_volumetric.apis.predict import predict as predict
    from mmseg_volumetric.apis.study import study as study
    from mmseg_volumetric.apis.test import test as test
    from mmseg_volumetric.apis.train import train as train
    from mmseg_volumetric.errors import InputError as InputError
    from mmseg_volumetric.runs.audit import audit as audit
    from mmseg_volumetric.sizes import ReadOptions as ReadOptions
    from mmseg_volumetric.sizes import SizeTable as SizeTable
    from mmseg_volumetric.sizes import check as check
    from mmseg_volumetric.sizes import read_table as read_table
    from mmseg_volumetric.sizes import simulate as simulate
    from mmseg_volumetric.sizes import write_table as write_table
    from mmseg_volumetric.sizes.importers import import_labels as import_labels
    from mmseg_volumetric.sizes.importers import read_boxes as read_boxes
    from mmseg_volumetric.sizes.importers import template as template

# Each name loads its module on first use, so importing the package never loads torch.
_EXPORTS = {
    "Data": "apis.data",
    "InputError": "errors",
    "ReadOptions": "sizes",
    "SizeTable": "sizes",
    "annotate_images": "annotate",
    "audit": "runs.audit",
    "check": "sizes",
    "convert": "apis.conversion",
    "demo": "apis.demo",
    "evaluate": "apis.evaluate",
    "fit": "apis.fitting",
    "import_labels": "sizes.importers",
    "predict": "apis.predict",
    "read_boxes": "sizes.importers",
    "read_table": "sizes",
    "simulate": "sizes",
    "study": "apis.study",
    "template": "sizes.importers",
    "test": "apis.test",
    "train": "apis.train",
    "write_table": "sizes",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_EXPORTS])
