"""invoke report"""

from pathlib import Path

from invoke.context import Context

from rigrun.errors import UserError

from .command import command


@command(
    iterable=["junit", "expect"],
    help={
        "junit": "a JUnit file, a folder of them, a run's folder, or a quoted glob (repeatable)",
        "out": "the folder to write the report to (default: .rigrun/report)",
        "min_rate": "pass at this success rate, such as 0.98; it excuses failed tests, and nothing else",
        "expect": "a suite that counts as errored if no finished run of it is among the inputs (repeatable)",
    },
)
def report(_: Context, junit: list[str], expect: list[str], out: str = ".rigrun/report", min_rate: str = "") -> bool:
    """Merge JUnit files and runs into one success-rate report."""
    from rigrun.load.quarantine import read_quarantine
    from rigrun.report.console import print_report
    from rigrun.report.merge import merge_reports

    if not junit:
        raise UserError("Name what to merge with --junit FILE_DIR_OR_GLOB.")
    merged = merge_reports(junit, Path(out), _rate(min_rate) if min_rate else None, expect, read_quarantine())
    print_report(merged, Path(out))
    return merged.ok


def _rate(text: str) -> float:
    try:
        rate = float(text.removesuffix("%") + "e-2" if text.endswith("%") else text)
    except ValueError:
        rate = -1
    if not 0 <= rate <= 1:
        raise UserError(f"--min-rate must be a number from 0 to 1, such as 0.98, or a percentage, not '{text}'.")
    return rate
