"""Writes the five files. Each appears whole or not at all, and report.json last: it says that the run finished."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import msgspec

from rigrun.judge.junit.outcomes import MERGED

from . import github, markdown
from .devices import device_hours, exclude_lines, how_to_exclude
from .jobs import run_stats
from .model import Report
from .wording import caveats, headline, quarantine_rows

OUTPUTS = ("junit.xml", "report.html", "report.md", "run_stats.json", "report.json")
JUNIT_START = f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="{MERGED}"'.encode()
_PAGE = Path(__file__).with_name("page")


def write_outputs(report: Report, seconds: float, scratch: Path, folder: Path) -> None:
    """`scratch` holds the spool files, and is on the folder's file system."""
    suites, index = sorted(scratch.glob("*.suites")), sorted(scratch.glob("*.index"))
    data, text = msgspec.json.encode(report), markdown.render(report)
    draft = {name: scratch / f"{name}.part" for name in OUTPUTS}
    with draft["junit.xml"].open("wb") as file:
        header = "".join(f' {name}="{value}"' for name, value in report.totals.header(seconds).items())
        file.write(JUNIT_START + f"{header}>\n".encode())
        _append(file, suites)
        file.write(b"</testsuites>\n")
    with draft["report.html"].open("wb") as file:
        _write_page(file, report, data, index)
    draft["report.md"].write_text(text, encoding="utf-8")
    draft["run_stats.json"].write_bytes(_indented(msgspec.json.encode(run_stats(report.jobs))))
    draft["report.json"].write_bytes(_indented(data))
    for name in OUTPUTS:
        draft[name].replace(folder / name)
    github.announce(report, text)


def _write_page(file: IO[bytes], report: Report, data: bytes, index: list[Path]) -> None:
    """Fills each `<!--slot-->` of the shell: with data, or with the file of that name."""
    excludes = [(name, how_to_exclude(name), line) for name, line in exclude_lines(report.bad_hardware).items()]
    phrases = {"caveats": caveats(report), "excludes": excludes, "deviceHours": device_hours(report.jobs)}
    embedded = {**phrases, "quarantine": quarantine_rows(report), "report": msgspec.Raw(data)}
    for number, part in enumerate(re.split(rb"<!--(\S+)-->", (_PAGE / "shell.html").read_bytes())):
        if number % 2 == 0:
            file.write(part)
        elif part == b"headline":
            file.write(headline(report).encode())  # our own words and numbers only
        elif part == b"data":
            file.write(msgspec.json.encode(embedded).replace(b"<", rb"\u003c"))  # so that no text can end the script
        elif part == b"index":
            _append(file, index)
        else:
            file.write((_PAGE / part.decode()).read_bytes())


def _append(file: IO[bytes], spooled: Iterable[Path]) -> None:
    for path in spooled:
        with path.open("rb") as part:
            shutil.copyfileobj(part, file)
        path.unlink()  # so that the disk never holds everything twice


def _indented(data: bytes) -> bytes:
    return msgspec.json.format(data, indent=1) + b"\n"
