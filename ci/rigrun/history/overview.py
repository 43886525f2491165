"""What `invoke history` tells: recent runs, trends, what is flaky, device-hours and bad hardware."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from rigrun.errors import UserError, suggest
from rigrun.history.accepted import Acceptance, Series, read_accepted, stands
from rigrun.history.baselines import RECENT, learn_checks
from rigrun.history.devices import Offender, Waste, device_use, offenders
from rigrun.history.entry import Entry, Subject
from rigrun.history.hints import hints_for_history
from rigrun.history.marks import case_outcomes, is_flaky, job_outcomes
from rigrun.history.store import Store, SuiteUsage, open_store
from rigrun.plan.select import name_matcher

_RUNS_LISTED = 10


class RunLine(Struct, frozen=True):
    id: str
    started: float
    suites: tuple[str, ...]
    rehearsal: bool
    ok: bool


class Trend(Struct, frozen=True, kw_only=True):
    suite: str
    job: str
    hardware: str
    metric: str
    state: Literal["regressed", "gated", "learning", "not gated"]
    values: list[float]  # oldest first
    level: float | None = None  # that the next run will be held to
    margin: float = 0.0
    accepted: str | None = None  # the reason


class Flake(Struct, frozen=True):
    suite: str
    job: str
    hardware: str
    test: str | None  # None: the job itself
    troubled: int  # runs in which it failed, or needed a retry
    runs: int
    last: str  # of the troubled runs


class Overview(Struct, frozen=True):
    runs: list[RunLine]
    trends: list[Trend]
    flaky: list[Flake]
    usage: list[SuiteUsage]
    wasteful: list[Waste]
    bad_hardware: list[Offender]
    hints: list[str]  # about acceptances that fit no series


def overview(suites: Sequence[str], only: Sequence[str], since: float) -> Overview:
    accepted = read_accepted()
    with open_store() as store:
        usage, wasteful = device_use(store, suites, since)
        bad = offenders(store, suites, since)
        latest = store.latest_runs(suites, _RUNS_LISTED)
        runs = [RunLine(run.id, run.started, run.suites, run.rehearsal, bool(run.ok)) for run in latest]
        recent = {subject: store.entries(subject, RECENT) for subject in chosen(store, suites, only)}
        trends = [trend for subject, entries in recent.items() for trend in _trends(store, subject, entries, accepted)]
        hints = hints_for_history([it for it in accepted.values() if not suites or it.suite in suites], store)
    flaky = [flake for subject, entries in recent.items() for flake in flakes(subject, entries)]
    trends.sort(key=lambda trend: trend.state != "regressed")
    flaky.sort(key=lambda flake: -flake.troubled / flake.runs)
    return Overview(runs, trends, flaky, usage, wasteful, bad, hints)


def chosen(store: Store, suites: Sequence[str], only: Sequence[str]) -> list[Subject]:
    known = {row.suite for row in store.usage(0)} if suites else set()
    for suite in suites:
        if suite not in known:
            raise UserError(f"history has no run of '{suite}'. {suggest(suite, sorted(known))}")
    return narrowed(store.notable(), suites, only)


def narrowed(subjects: Sequence[Subject], suites: Sequence[str], only: Sequence[str]) -> list[Subject]:
    subjects = [subject for subject in subjects if not suites or subject.suite in suites]
    fitting = set()
    for pattern in only:
        fits = name_matcher(pattern)
        if not (found := {subject for subject in subjects if fits(subject.suite, subject.job)}):
            names = suggest(pattern, (subject.job for subject in subjects))
            raise UserError(f"--only '{pattern}' matches no job that has had a metric or a failure. {names}")
        fitting |= found
    return [subject for subject in subjects if subject in fitting or not only]


def _trends(
    store: Store, subject: Subject, entries: list[Entry], accepted: Mapping[Series, Acceptance]
) -> Iterator[Trend]:
    """Of the metrics that the job last reported."""
    names = next((entry.metrics for entry in reversed(entries) if entry.metrics), {})
    latest = next((entry.checks for entry in reversed(entries) if entry.checks), {})
    bands = (
        learn_checks(store, subject, {name: check.better for name, check in latest.items()}, accepted) if latest else {}
    )
    for name in {**latest, **names}:
        values = [entry.metrics[name] for entry in entries if name in entry.metrics]
        trend = Trend(**subject._asdict(), metric=name, state="not gated", values=values)
        if band := bands.get(name):
            acceptance = accepted.get((*subject, name))
            trend = replace(
                trend,
                state="regressed"
                if stands(latest[name], acceptance)
                else "learning"
                if band.level is None
                else "gated",
                level=band.level,
                margin=band.margin,
                accepted=acceptance and acceptance.reason,
            )
        yield trend


def flakes(subject: Subject, entries: list[Entry]) -> Iterator[Flake]:
    for test, outcomes in ((None, job_outcomes(entries)), *case_outcomes(entries).items()):
        if is_flaky(outcomes):
            troubled = [outcome.run for outcome in outcomes if outcome.result != "passed"]
            yield Flake(*subject, test, len(troubled), len(outcomes), troubled[-1])
