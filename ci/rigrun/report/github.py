"""The step summary and annotations of GitHub Actions."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from rigrun.node.wording import few, plural

from .console import print_lines
from .model import Report
from .wording import headline

SUMMARY_LIMIT = 1 << 20  # GitHub drops a step's whole summary past this
MAX_ANNOTATIONS = 10  # of one level, in one step


def announce(report: Report, markdown: str) -> None:
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            _append(Path(summary), [markdown, f"{headline(report)}\n"])
        except OSError as error:
            print(f"rigrun: the step summary {summary} cannot be written: {error.strerror}.", file=sys.stderr)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        print_lines(_annotations(report))


def _append(summary: Path, choices: list[str]) -> None:
    """The first choice that fits beside what the step has already written."""
    with summary.open("ab") as file:
        texts = (f"\n{text}".encode() for text in choices)
        file.write(next((text for text in texts if file.tell() + len(text) < SUMMARY_LIMIT), b""))


def _annotations(report: Report) -> Iterator[str]:
    level = "warning" if report.ok else "error"
    if not report.ok:
        yield _command(level, headline(report), report.why_not_ok)
    for group in report.failures[: MAX_ANNOTATIONS - 1]:
        title = f"{'Rehearsal: ' * report.rehearsal}{plural(group.count, 'case')}: {few([t.name for t in group.tests])}"
        yield _command(level, title[:250], [group.message, *group.lines[-10:]])


def _command(level: str, title: str, lines: list[str]) -> str:
    return f"::{level} title={_escaped(title, ':,')}::{_escaped(chr(10).join(lines))}"


def _escaped(text: str, also: str = "") -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in "%\r\n" + also})
