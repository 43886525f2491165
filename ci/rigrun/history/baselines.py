"""What a run needs from history before it starts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from rigrun.errors import UserError
from rigrun.history.accepted import Acceptance, Series, read_accepted, stands
from rigrun.history.entry import Entry, Subject
from rigrun.history.hints import hints_for_run
from rigrun.history.levels import WINDOW, Point, learn, point_of
from rigrun.history.relabelled import former_passes
from rigrun.history.store import Store, open_store
from rigrun.plan.job import Job
from rigrun.report.model import with_rehearsal_mark
from rigrun.results import TESTS_RUN, Check, Run, SourceRecord

RECENT = 30  # runs that a trend shows, and that flakiness is judged on
REMEMBERED = 200  # runs of a job, of any code, that a regression is looked for in
LOST_TESTS = 0.1  # the share of its tests that a job may lose from one run to the next
Directions = Mapping[str, Literal["higher", "lower"]]


class Standing(Struct, frozen=True):
    """A regression that was confirmed, and has not been accepted."""

    run: str
    key: str  # of the job's code then
    image: str
    metric: str
    is_latest: bool  # no other code has been measured since


class Baselines(Struct, frozen=True, omit_defaults=True):
    """By job id. The journal holds it, so that a run is gated alike when it is cancelled from outside."""

    # For each job to be gated, and empty for it if there is a problem.
    checks: dict[str, dict[str, Check]] = field(default_factory=dict, name="baselines")
    seconds: dict[str, float] = {}
    problem: str = ""
    standing: dict[str, list[Standing]] = {}
    test_counts: dict[str, Check] = {}
    hints: tuple[str, ...] = ()  # about acceptances that fit nothing
    taught_by: dict[str, tuple[SourceRecord, ...]] = {}  # by suite: the sources behind its levels


def load_baselines(run: Run, jobs: Sequence[Job], hardware_of: Callable[[Job], str]) -> Baselines:
    subjects = {
        job.id: Subject(job.suite, job.whole_name, with_rehearsal_mark(hardware_of(job), run.rehearsal)) for job in jobs
    }
    gated = {job.id: directions for job in jobs if not run.rehearsal and (directions := _directions(job))}
    # Arguments may choose among a job's tests, so such a run says nothing about how many there are.
    may_count = not (run.rehearsal or run.selection.arguments)
    counted = [job.id for job in jobs if may_count and job.spec.has_results and not (job.skip or job.only_tests)]
    accepted = read_accepted() if gated or counted else {}
    planned = [(*subjects[job], name) for job in gated for name in gated[job]]
    planned += [(*subjects[job.id], name) for job in jobs if job.baseline for name in job.spec.directions]
    planned += [(*subjects[job], TESTS_RUN) for job in counted]
    try:
        with open_store() as store:
            took = {subject: seconds for suite in run.suites for subject, seconds in store.seconds(suite).items()}
            checks = {job: learn_checks(store, subjects[job], gated[job], accepted, run) for job in gated}
            return Baselines(
                checks,
                {job: took[subject] for job, subject in subjects.items() if subject in took},
                standing={job: found for job in gated if (found := _standing(store, subjects[job], accepted))},
                test_counts={job: learn_test_count(store, subjects[job], accepted) for job in counted},
                hints=tuple(hints_for_run(accepted, planned, store, run)),
                taught_by=_taught_by(store, {subjects[job]: checks[job] for job in gated}, run),
            )
    except UserError as error:
        return Baselines({job: {} for job in gated}, problem=str(error))


def learn_checks(
    store: Store,
    subject: Subject,
    directions: Directions,
    accepted: Mapping[Series, Acceptance],
    run: Run | None = None,
) -> dict[str, Check]:
    but = run.id if run else ""
    passes, recent = store.entries(subject, WINDOW, but=but, passed=True), store.entries(subject, RECENT, but=but)
    former, earlier = former_passes(store, subject, run)
    passes, recent = [*earlier, *passes][-WINDOW:], [*earlier, *recent][-RECENT:]
    checks = {}
    for name, better in directions.items():
        points = [_point(entry, name) for entry in passes if name in entry.metrics]
        acceptance = accepted.get((*subject, name)) or accepted.get((*former, name))
        past = [entry for entry in recent if name in entry.metrics]
        checks[name] = replace(
            learn(points, better, acceptance.decision if acceptance else None),
            past=tuple(entry.metrics[name] for entry in past),
            past_runs=tuple(_when_and_what(store.record_of(entry.run), subject.suite) for entry in past),
        )
    return checks


def _when_and_what(run: Run, suite: str) -> tuple[float, str]:
    return round(run.started), ", ".join(f"{name} {commit[:10]}" for name, commit in run.commits(suite).items())


def learn_test_count(store: Store, subject: Subject, accepted: Mapping[Series, Acceptance]) -> Check:
    """An acceptance sets the level until the next full run of the mainline has set its own."""
    last, acceptance = store.last_full(subject), accepted.get((*subject, TESTS_RUN))
    level, decision = float(last.tests) if last else None, acceptance.decision if acceptance else None
    if decision and not (last and last.test_count and last.test_count.accepted == decision):
        level = decision[0]
    return Check(
        better="higher", runs=int(bool(last)), level=level, margin=(level or 0) * LOST_TESTS, accepted=decision
    )


def _taught_by(
    store: Store, checks: Mapping[Subject, Mapping[str, Check]], run: Run
) -> dict[str, tuple[SourceRecord, ...]]:
    """The suite's latest run that taught, or that was accepted since. One that this history lacks pins nothing."""
    runs: dict[str, list[Run | None]] = {}
    for subject, own in checks.items():
        levels = {name: check for name, check in own.items() if check.level is not None}
        for last in store.entries(subject, 1, but=run.id, passed=True) if levels else ():
            anew = [it.accepted for name, it in levels.items() if last.checks.get(name, it).accepted != it.accepted]
            found = (store.run(decision[1]) for decision in anew if decision)
            runs.setdefault(subject.suite, []).extend([store.record_of(last.run), *(it and it[0] for it in found)])
    latest = {suite: max(filter(None, some), key=lambda it: it.started) for suite, some in runs.items() if all(some)}
    return {suite: tuple(it for it in last.provenance.sources if it.suite == suite) for suite, last in latest.items()}


def _standing(store: Store, subject: Subject, accepted: Mapping[Series, Acceptance]) -> list[Standing]:
    if not store.has_regressed(subject):
        return []
    measured = [entry for entry in store.entries(subject, REMEMBERED, mainline=False) if entry.key and entry.checks]
    return [
        Standing(check.regressed_in or entry.run, entry.key, entry.image, name, entry is measured[-1])
        for entry in {(entry.key, entry.image): entry for entry in measured}.values()
        for name, check in entry.checks.items()
        if stands(check, accepted.get((*subject, name)))
    ]


def _point(entry: Entry, name: str) -> Point:
    return point_of(entry.checks[name]) if name in entry.checks else Point(entry.metrics[name], None)


def _directions(job: Job) -> Directions:
    """A job that is compared with a baseline is gated by that."""
    return {} if job.skip or job.baseline else job.spec.directions
