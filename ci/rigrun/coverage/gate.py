"""The verdict on merged lines. Whatever the thresholds, it passes only on evidence."""

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath

from msgspec import Struct

from rigrun.load.suite import Coverage
from rigrun.node.wording import ranges
from rigrun.results import Problem, Reason, Status

from .data import Lines, python_lines
from .repository import Repository

# Files that always leave data. A header may have no code of its own, or none that is instantiated.
_C_FAMILY = (".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".cu", ".hip", ".sycl")
_LANGUAGES = {".py": "Python", **dict.fromkeys(_C_FAMILY, "C or C++")}


class Verdict(Struct, frozen=True):
    status: Status
    reason: Reason | None
    message: str
    lines: tuple[str, ...] = ()
    metrics: dict[str, float] = {}


def judge(lines: Lines, repository: Repository, changed: dict[str, list[int]] | None, settings: Coverage) -> Verdict:
    total = Share(lines.values())
    metrics, notes = {"total_percent": total.percent}, [f"{total} of all lines ran"]
    problems = list(_lost_counters(lines))
    if total.is_below(settings.min_total):
        problems.append(
            Problem(Reason.THRESHOLD, f"the minimum for all lines is {settings.min_total:g}%", _missed(lines))
        )
    if changed is None:
        notes.append("changed lines are not gated, as no base is known")
    else:
        touched = {
            path: {n: lines[path][n] for n in changed[path] if n in lines[path]} for path in changed if path in lines
        }
        share = Share(touched.values())
        metrics |= {"changed_percent": share.percent} if share.lines else {}
        notes.append(f"{share} of changed lines ran" if share.lines else "no measured line of code changed")
        problems = [*_unmeasured(lines, repository, changed, settings), *problems]
        if settings.whole_file:
            problems += _whole_files({path: lines[path] for path in touched}, settings.min_changed)
        elif share.is_below(settings.min_changed):
            message = f"the minimum for changed lines is {settings.min_changed:g}%"
            problems.append(Problem(Reason.THRESHOLD, message, _missed(touched)))
    return Verdict(
        "failed" if problems else "passed",
        problems[0].reason if problems else None,
        "; ".join([*notes, *(problem.message for problem in problems)]),
        tuple(dict.fromkeys(line for problem in reversed(problems) for line in problem.lines)),
        metrics,
    )


class Share:
    def __init__(self, files: Iterable[Mapping[int, int]]) -> None:
        ran = [count > 0 for hits in files for count in hits.values()]
        self.ran, self.lines = sum(ran), len(ran)
        # Rounded down, so that 100 means all.
        self.percent = math.floor(10_000 * self.ran / (self.lines or 1)) / 100

    def is_below(self, minimum: float) -> bool:
        return 100 * self.ran < round(minimum * self.lines, 6)

    def __str__(self) -> str:
        return f"{self.percent:g}% ({self.ran:,} of {self.lines:,})"


def is_code(path: str) -> bool:
    return _language(path) is not None


def _language(path: str) -> str | None:
    return _LANGUAGES.get(PurePath(path).suffix.lower())


def _lost_counters(lines: Lines) -> Iterator[Problem]:
    """Without its counters, gcovr reports every line as never run."""
    ran: dict[str, bool] = {}
    for path, hits in lines.items():
        if hits:
            language = "Python" if _language(path) == "Python" else "compiled"
            ran[language] = ran.get(language, False) or any(hits.values())
    for language in (language for language in ran if not ran[language]):
        yield Problem(Reason.NO_RESULTS, f"no {language} line ran at all, so its counters did not arrive")


def _unmeasured(
    lines: Lines, repository: Repository, changed: dict[str, list[int]], settings: Coverage
) -> Iterator[Problem]:
    expected = set(_LANGUAGES.values()) if settings.include else set(map(_language, lines)) - {None}
    absent = [
        path
        for path in changed
        if path not in lines
        and _language(path) in expected
        and (_language(path) != "Python" or python_lines(repository.folder / path))
    ]
    if absent:
        message = "a changed file was never compiled or imported; test it, or exclude it"
        yield Problem(Reason.NO_RESULTS, message, tuple(f"{path}: no data" for path in absent))
    for path in sorted(changed.keys() & lines.keys()):
        if max(lines[path], default=0) > (repository.folder / path).read_bytes().count(b"\n") + 1:
            yield Problem(Reason.NO_RESULTS, f"the data has lines past the end of {path}, so it is of another version")


def _whole_files(files: Lines, minimum: float) -> Iterator[Problem]:
    shares = {path: Share([hits]) for path, hits in files.items()}
    if low := tuple(f"{path}: {share}" for path, share in shares.items() if share.is_below(minimum)):
        yield Problem(Reason.THRESHOLD, f"the minimum for each changed file is {minimum:g}%", low)


def _missed(files: Mapping[str, Mapping[int, int]]) -> tuple[str, ...]:
    """Files with the most lines that never ran come first."""
    missed = {path: sorted(line for line, count in hits.items() if not count) for path, hits in files.items()}
    worst = sorted(missed, key=lambda path: -len(missed[path]))
    return tuple(f"{path}: never ran {ranges(missed[path])}" for path in worst if missed[path])
