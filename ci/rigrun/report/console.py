"""What `invoke report` prints."""

import sys
from collections.abc import Iterable
from pathlib import Path

from rigrun.node.wording import few, plural

from .differences import difference_lines
from .model import Report
from .wording import bad_hardware_lines, caveats, device_use_lines, headline, quarantine_lines

MAX_GROUPS = 10
MAX_DIFFERENCES = 50


def print_report(report: Report, folder: Path) -> None:
    lines = [headline(report), *caveats(report), *report.why_not_ok]
    for group in report.failures[:MAX_GROUPS]:
        lines += [f"- {plural(group.count, 'case')}: {group.message}", f"  in {few([t.name for t in group.tests])}"]
    lines += [
        *quarantine_lines(report),
        *difference_lines(report.jobs)[:MAX_DIFFERENCES],
        *device_use_lines(report),
        *bad_hardware_lines(report),
    ]
    print_lines([*lines, f"Report: {folder / 'report.html'}"])


def print_lines(lines: Iterable[str]) -> None:
    """A test's text may hold what the terminal cannot encode, or a line that GitHub Actions would obey."""
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(" ".join(line.splitlines()).encode(encoding, "backslashreplace").decode(encoding), flush=True)
