"""The last month at a glance: what index.html shows. Runs are named by their ids."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from msgspec import Struct

from rigrun.history.baselines import RECENT
from rigrun.history.devices import Offender, Waste, device_use, offenders
from rigrun.history.entry import Entry, Subject, suites_aside
from rigrun.history.overview import Flake, flakes
from rigrun.history.store import RecordedRun, Store, SuiteUsage
from rigrun.node.wording import few
from rigrun.report.model import UNKNOWN_HARDWARE
from rigrun.results import Check, KnownBad, Reason

DAY, DAYS = 86_400, 31
_FLAKES_LISTED = 100


class Listed(Struct, frozen=True):
    started: float
    suites: tuple[str, ...]
    ok: bool
    rehearsal: bool
    page: str  # where its report.html is, if that is known
    commits: dict[str, dict[str, str]]  # by suite and source


class Row(Struct, frozen=True):
    suite: str
    hardware: str
    mainline: bool
    runs: list[tuple[str, bool]]  # oldest first, each with whether it was red here


class Red(Struct, frozen=True):
    suite: str
    job: str  # empty if history knows only that the run went wrong
    hardware: str
    why: str
    runs: list[str]  # in a row, oldest first
    passed: str | None  # the run before those


class DailyTrend(Struct, frozen=True):
    subject: Subject
    metric: str
    points: list[tuple[str, float]]  # each day's last run, with its value
    check: Check | None  # of the latest


class Month(Struct, frozen=True, kw_only=True):
    since: float
    days: int = DAYS
    runs: dict[str, Listed]
    rows: list[Row]
    red: list[Red]
    trends: list[DailyTrend]
    flaky: list[Flake]
    quarantine: list[tuple[KnownBad, str]]  # with the latest run that had it
    bad_hardware: list[Offender]
    usage: list[SuiteUsage]
    wasteful: list[Waste]


def start_of_month(latest: float) -> float:
    """The month ends with the day of the latest run, so that a page does not go empty when runs stop."""
    return (min(latest, time.time()) // DAY - DAYS + 1) * DAY


def month_of(store: Store) -> Month:
    since = start_of_month(max((run.started for run in store.latest_runs((), 1)), default=0))
    runs = {run.id: run for run in reversed(store.latest_runs((), since=since))}
    rows = _rows(list(runs.values()))
    red, trends, flaky = list[Red](), list[DailyTrend](), list[Flake]()
    passes = {(row.suite, row.hardware): _last_full_pass(row, rows, runs) for row in rows if row.mainline}
    for subject in store.notable():
        if not (recent := list(store.entries_since(subject, since, RECENT))):
            continue
        flaky += flakes(subject, recent[::-1])
        if any(entry.metrics for entry in recent):
            trends += _trends(subject, list(store.entries_since(subject, since)), runs)
        # A job that a later, full pass did without is gone from its suite.
        if _is_red(recent[0]) and runs[recent[0].run].started > passes.get((subject.suite, subject.hardware), 0):
            red.append(_red_job(subject, store.entries_since(subject, since)))
    red += _red_runs(rows, red, passes, runs)
    usage, wasteful = device_use(store, (), since)
    return Month(
        since=since,
        runs={name: _listed(run) for name, run in runs.items()},
        rows=rows,
        red=red,
        trends=trends,
        flaky=sorted(flaky, key=lambda flake: -flake.troubled / flake.runs)[:_FLAKES_LISTED],
        quarantine=_quarantine(rows, runs),
        bad_hardware=offenders(store, (), since),
        usage=usage,
        wasteful=wasteful,
    )


def _listed(run: RecordedRun) -> Listed:
    commits = {suite: run.commits(suite) for suite in run.suites}
    return Listed(run.started, run.suites, bool(run.ok), run.rehearsal, run.page, commits)


def _rows(runs: Sequence[RecordedRun]) -> list[Row]:
    """A pull request, or a rehearsal, never colours the mainline's row."""
    rows = defaultdict(list)
    for run in runs:
        aside = suites_aside(run)
        for suite, hardware, is_red in run.parts:
            rows[run.rehearsal or suite in aside, suite, hardware].append((run.id, is_red))
    return [Row(suite, hardware, not is_aside, own) for (is_aside, suite, hardware), own in sorted(rows.items())]


def _last_full_pass(row: Row, rows: Sequence[Row], runs: Mapping[str, RecordedRun]) -> float:
    """When it started. What failed before it had any hardware is cleared by a pass on any."""
    peers = [it for it in rows if it.mainline and it.suite == row.suite] if row.hardware == UNKNOWN_HARDWARE else [row]
    passes = (runs[name] for peer in peers for name, is_red in peer.runs if not is_red)
    return max((run.started for run in passes if run.selection.is_whole and (run.ok or len(peers) == 1)), default=0)


def _is_red(entry: Entry) -> bool:
    return entry.status != "passed" and not entry.quarantined


def _red_job(subject: Subject, newest_first: Iterator[Entry]) -> Red:
    streak, passed = [], None
    for entry in newest_first:
        if not _is_red(entry):
            passed = entry.run
            break
        streak.append(entry)
    why = few(streak[0].failed_tests) if streak[0].reason == Reason.TESTS else streak[0].reason or streak[0].status
    return Red(*subject, why, [entry.run for entry in reversed(streak)], passed)


def _red_runs(
    rows: Sequence[Row], jobs: Sequence[Red], passes: Mapping[tuple[str, str], float], runs: Mapping[str, RecordedRun]
) -> list[Red]:
    """Those that no job's result explains, such as a run that was cancelled."""
    red, explained = [], {(job.suite, job.runs[-1]) for job in jobs}
    for row in rows:
        streak = [name for name, _ in takewhile(lambda run: run[1], reversed(row.runs))]
        stands = row.mainline and streak and runs[streak[0]].started > passes[row.suite, row.hardware]
        if stands and (row.suite, streak[0]) not in explained:
            passed = row.runs[-len(streak) - 1][0] if len(streak) < len(row.runs) else None
            red.append(Red(row.suite, "", row.hardware, "the run was not ok", streak[::-1], passed))
    return red


def _trends(subject: Subject, newest_first: list[Entry], runs: Mapping[str, RecordedRun]) -> Iterator[DailyTrend]:
    latest = next(entry for entry in newest_first if entry.metrics)
    for name in latest.metrics:
        measured = (entry for entry in reversed(newest_first) if name in entry.metrics)
        daily = {runs[entry.run].started // DAY: entry for entry in measured}
        yield DailyTrend(subject, name, [(it.run, it.metrics[name]) for it in daily.values()], latest.checks.get(name))


def _quarantine(rows: Sequence[Row], runs: Mapping[str, RecordedRun]) -> list[tuple[KnownBad, str]]:
    """Every run has its project's whole file, so the mainline's latest has the entries that are in force."""
    names = [row.runs[-1][0] for row in rows if row.mainline] or list(runs)
    latest = max((runs[name] for name in names), key=lambda run: run.started, default=None)
    return [(entry, latest.id) for entry in latest.quarantine] if latest else []
