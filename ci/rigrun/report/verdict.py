"""A tally, with its jobs and runs, becomes the report. This is the one place that decides `ok`."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from rigrun.judge.junit.read import Totals
from rigrun.node.wording import few, plural
from rigrun.results import JobResult, Reason, Run

from .devices import bad_hardware_of
from .jobs import is_built_venv
from .model import Cell, FailureGroup, Quarantined, Rate, Report, success_rate
from .quarantine import is_covered
from .tally import Tally
from .wording import percent


def judge(
    tally: Tally,
    jobs: list[JobResult],
    runs: list[Run],
    quarantine: list[Quarantined],
    min_rate: float | None = None,
    objections: Sequence[str] = (),
) -> Report:
    totals = tally.totals
    needs_no_tests = not totals.wrong and _is_install_only(jobs, runs)
    counted = replace(totals, failed=totals.wrong - tally.quarantine.cases, errored=0)
    why_not_ok = [
        *(() if needs_no_tests else _too_few_passed(counted, min_rate, totals.wrong)),
        *_inexcusable(tally, jobs),
        *objections,
    ]
    if tally.inexcusable and not why_not_ok:
        why_not_ok = [f"No minimum rate excuses what never ran as a test: {few([t.name for t in tally.inexcusable])}."]
    cells = sorted(tally.cells.items(), key=lambda item: item[0])
    return Report(
        ok=not why_not_ok,
        rehearsal=tally.rehearsal or any(run.rehearsal for run in runs),
        success_rate=success_rate(totals),
        min_rate=min_rate,
        totals=totals,
        why_not_ok=why_not_ok,
        unreadable=tally.unreadable,
        incomplete=tally.incomplete,
        by_suite=_rates((suite, counts) for (suite, _), counts in cells),
        by_hardware=_rates((hardware, counts) for (_, hardware), counts in cells),
        grid=[Cell(success_rate(counts), counts, *cell) for cell, counts in cells],
        failures=sorted(tally.groups.values(), key=_importance),
        quarantined=tally.quarantine.cases,
        quarantine=quarantine,
        flaky_tests=tally.flaky,
        slowest=tally.slowest,
        bad_hardware=bad_hardware_of(runs),
        jobs=jobs,
        runs=runs,
        selection=runs[0].selection if len(runs) == 1 else None,
        provenance=runs[0].provenance if len(runs) == 1 else None,
    )


def _is_install_only(jobs: Sequence[JobResult], runs: Sequence[Run]) -> bool:
    return any(map(is_built_venv, jobs)) and all(run.selection.install_only for run in runs)


def _too_few_passed(totals: Totals, min_rate: float | None, wrong: int) -> Iterator[str]:
    """`totals` leave out the quarantined cases, and `wrong` does not."""
    rate = success_rate(totals)
    if rate is None and not wrong:
        yield "Every test was skipped." if totals.skipped else "There are no tests."
    elif not rate:
        yield "Nothing passed."
    elif min_rate is None and totals.wrong:
        yield f"{totals.wrong:,} of {plural(totals.passed + totals.wrong, 'case')} did not pass."
    elif min_rate is not None and rate < min_rate:
        yield f"The success rate, {percent(rate)}, is below the minimum of {min_rate * 100:g}%."


def _inexcusable(tally: Tally, jobs: Sequence[JobResult]) -> Iterator[str]:
    """What no minimum rate excuses."""
    by_reason: dict[str, list[str]] = {}
    for job in jobs:
        if job.went_wrong and job.reason != Reason.TESTS and not is_covered(job):
            by_reason.setdefault(f"{job.status} ({job.reason or 'no reason given'})", []).append(job.name)
    for reason, names in by_reason.items():
        yield f"{plural(len(names), 'job')} {reason}: {few(names)}."
    for job in tally.quarantine.cut_short(jobs):
        yield f"The quarantine does not cover {job.name}: {job.unfinished}."
    if tally.unreadable:
        yield f"{plural(len(tally.unreadable), 'input')} could not be read: {few([p.file for p in tally.unreadable])}."
    if tally.incomplete:
        yield f"Tests are missing: {few([f'{problem.reason} ({problem.file})' for problem in tally.incomplete])}."


def _importance(group: FailureGroup) -> tuple[bool, int, str]:
    """Causes come before their consequences, however many those are."""
    return group.kind in ("blocked", "cancelled"), -group.count, group.message


def _rates(parts: Iterable[tuple[str, Totals]]) -> dict[str, Rate]:
    sums: dict[str, Totals] = {}
    for name, totals in parts:
        sums[name] = sums.get(name, Totals()) + totals
    return {name: Rate(success_rate(sums[name]), sums[name]) for name in sorted(sums)}
