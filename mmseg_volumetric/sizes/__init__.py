"""Size tables: reading, writing, scales and simulation. Nothing here imports torch."""

from mmseg_volumetric.sizes.checking import check, check_class_order
from mmseg_volumetric.sizes.lists import read_classes, read_list
from mmseg_volumetric.sizes.options import ReadOptions
from mmseg_volumetric.sizes.reader import read_table
from mmseg_volumetric.sizes.scales import SCALES, Scale, get_scale
from mmseg_volumetric.sizes.simulation import simulate, table_from_counts, table_from_shares
from mmseg_volumetric.sizes.table import SizeTable
from mmseg_volumetric.sizes.writer import write_table

__all__ = [
    "SCALES",
    "ReadOptions",
    "Scale",
    "SizeTable",
    "check",
    "check_class_order",
    "get_scale",
    "read_classes",
    "read_list",
    "read_table",
    "simulate",
    "table_from_counts",
    "table_from_shares",
    "write_table",
]
