"""The one-file report of a run."""

from mmseg_volumetric.apis.report.page import write_report

__all__ = ["write_report"]
