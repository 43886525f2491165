"""What rigrun calls: `jobs` and `finish` in a run or a rehearsal, and `print_rows` for `invoke sweep`."""

from typing import Any

from rigrun.load.code import Context

from .sweep.hardware import hardware_jobs
from .sweep.matrix import print_rows
from .sweep.rehearsal import rehearsal_jobs
from .sweep.tables import finish

__all__ = ["finish", "jobs", "print_rows"]


def jobs(arguments: list[str], context: Context) -> dict[str, Any]:
    return rehearsal_jobs(arguments) if context.rehearsal else hardware_jobs(arguments, context.source("inferencex"))
