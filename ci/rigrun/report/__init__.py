"""Report: runs and JUnit files become one success rate, as JSON, JUnit, Markdown and HTML.

`closing` (a run) and `merge` (`invoke report`) take the same steps: `collect` reads JUnit into a `tally`, `verdict`
makes that a `model.Report`, and `outputs` writes it.
"""

from .closing import write_run_report
from .model import Report, read_report

__all__ = ["Report", "read_report", "write_run_report"]
