"""Which of a run's files are published, and at which paths."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

from rigrun import command_log
from rigrun.errors import UserError
from rigrun.publish.runs import is_own_file
from rigrun.report.model import Report, hardware_label
from rigrun.report.outputs import OUTPUTS
from rigrun.results import JOURNAL, JobResult, Layout

REHEARSALS = "rehearsals/"
MERGED = "%Y-%m-%d/merged/%H%M%S"


class Bundle(NamedTuple):
    """A run's files, by the paths that its layouts give them."""

    source: Path
    started: float
    rehearsal: bool
    folders: list[str]  # those that get the report
    files: dict[str, Path]

    def tries(self) -> Iterator["Bundle"]:
        """The run at its own paths, and then with .2, .3 and so on after their first part, for when those are taken."""
        for number in count(1):
            yield self._replace(
                folders=[self._numbered(folder, number) for folder in self.folders],
                files={self._numbered(path, number): file for path, file in self.files.items()},
            )

    def _numbered(self, path: str, number: int) -> str:
        first, slash, rest = path.partition("/")
        return REHEARSALS * self.rehearsal + first + f".{number}" * (number > 1) + slash + rest


class Published(NamedTuple):
    bundle: Bundle
    is_new: bool


def lay_out(source: Path, report: Report) -> Bundle:
    started = min((run.started for run in report.runs), default=(source / "report.json").stat().st_mtime)
    start = datetime.fromtimestamp(started, UTC)
    folders: list[str] = []
    files: dict[str, Path] = {}
    if report.is_merged and not (len(report.runs) == 1 and (source / JOURNAL).exists()):
        folders.append(start.strftime(MERGED))
    else:
        run, logs = report.runs[0], _logs(source, report.jobs)
        for suite in run.suites:
            layout, jobs = run.layouts.get(suite, Layout()), [job for job in report.jobs if job.suite == suite]
            hardware = hardware_folder(jobs[0]) if jobs else "unknown"
            folder = start.strftime(layout.folder).format(suite=_plain(suite), hardware=hardware, run=_plain(run.id))
            if not _is_publishable(folder):
                raise UserError(f"'{folder}' cannot be the name of a published folder.")
            if jobs:  # `--only` may have left none
                folders.append(folder)
                files |= {f"{folder}/{path}": file for path, file in (logs | _chosen(source, layout, jobs)).items()}
                files |= _by_own_path(source, _matches(source, [source], layout.as_is))
    # The page comes first, as it differs for each run and so claims the folder. report.json says that all is there.
    first, *others = sorted(OUTPUTS, key=lambda name: name != "report.html")
    claims = {f"{folder}/{first}": source / first for folder in folders}
    reports = {f"{folder}/{name}": source / name for name in others for folder in folders}
    files = {path: file for path, file in files.items() if path not in claims and path not in reports}
    return Bundle(source, started, report.rehearsal, list(dict.fromkeys(folders)), claims | files | reports)


def hardware_folder(job: JobResult) -> str:
    return _plain(hardware_label(job))


def _plain(name: str) -> str:
    return "-".join(re.findall(r"\w+(?:\.\w+)*", name)) or "unknown"


def _logs(source: Path, jobs: list[JobResult]) -> dict[str, Path]:
    """Of every suite, as each copy of the page links to them all, and at the paths that it links to."""
    # A job that failed in a turn of `--against` has that turn's log, deeper inside its attempt.
    logs = [Path(job.log) for job in jobs if job.log]
    folders = {source / folder: None for log in logs for folder in (Path(*log.parts[:3]), log.parent.parent)}
    return _by_own_path(source, _matches(source, folders, ["*/log", "*/service.log", "*/hang.txt"]))


def _chosen(source: Path, layout: Layout, jobs: list[JobResult]) -> dict[str, Path]:
    """They lie beside the report, unless names clash."""
    chosen = {}
    by_name = defaultdict(list)
    for file in _matches(source, [source, *(source / job.files for job in jobs if job.files)], layout.files):
        by_name[file.name].append(file)
    for name, files in by_name.items():
        if files[0].parent == source or (len(files) == 1 and name not in OUTPUTS):
            chosen[name] = files.pop(0)
        chosen |= _by_own_path(source, files)
    return chosen


def _matches(source: Path, folders: Iterable[Path], patterns: Iterable[str]) -> list[Path]:
    found = dict.fromkeys(file for folder in folders for pattern in patterns for file in sorted(folder.glob(pattern)))
    return [file for file in found if is_own_file(source, file) and _is_publishable(str(file.relative_to(source)))]


def _by_own_path(source: Path, files: Iterable[Path]) -> dict[str, Path]:
    return {str(file.relative_to(source)): file for file in files}


def _is_publishable(path: str) -> bool:
    """Nothing hidden: git and its hosts act on what they find in .git and .github."""
    if path == command_log.FILE:
        return False
    return path.isprintable() and all(part and not part.startswith(".") for part in path.split("/"))
