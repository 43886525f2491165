"""Writes the five files. Each appears whole or not at all, and report.json last: it says that the run finished."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from rigrun.judge.junit.outcomes import MERGED

from . import github, markdown
from .devices import device_hours, exclude_lines, how_to_exclude
from .html import filled
from .jobs import run_stats
from .model import Report
from .wording import caveats, headline, quarantine_rows

OUTPUTS = ("junit.xml", "report.html", "report.md", "run_stats.json", "report.json")
JUNIT_START = f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="{MERGED}"'.encode()
_BLOCK = 1 << 20


def write_outputs(report: Report, seconds: float, scratch: Path, folder: Path) -> None:
    """`scratch` holds the spool files, and is on the folder's file system."""
    suites, index = sorted(scratch.glob("*.suites")), sorted(scratch.glob("*.index"))
    data, text = msgspec.json.encode(report), markdown.render(report)
    draft = {name: scratch / f"{name}.part" for name in OUTPUTS}
    with draft["junit.xml"].open("wb") as file:
        header = "".join(f' {name}="{value}"' for name, value in report.totals.header(seconds).items())
        file.write(JUNIT_START + f"{header}>\n".encode())
        file.writelines(_drained(suites))
        file.write(b"</testsuites>\n")
    with draft["report.html"].open("wb") as file:
        file.writelines(_page(report, data, index))
    draft["report.md"].write_text(text, encoding="utf-8")
    draft["run_stats.json"].write_bytes(_indented(msgspec.json.encode(run_stats(report.jobs))))
    draft["report.json"].write_bytes(_indented(data))
    for name in OUTPUTS:
        draft[name].replace(folder / name)
    github.announce(report, text)


def _page(report: Report, data: bytes, index: list[Path]) -> Iterator[bytes]:
    excludes = [(name, how_to_exclude(name), line) for name, line in exclude_lines(report.bad_hardware).items()]
    phrases = {"caveats": caveats(report), "excludes": excludes, "deviceHours": device_hours(report.jobs)}
    embedded = {**phrases, "quarantine": quarantine_rows(report), "report": msgspec.Raw(data)}
    # The headline has our own words and numbers only.
    return filled("shell.html", embedded, {"headline": [headline(report).encode()], "index": _drained(index)})


def _drained(spooled: Iterable[Path]) -> Iterator[bytes]:
    for path in spooled:
        with path.open("rb") as part:
            while block := part.read(_BLOCK):
                yield block
        path.unlink()  # so that the disk never holds everything twice


def _indented(data: bytes) -> bytes:
    return msgspec.json.format(data, indent=1) + b"\n"
