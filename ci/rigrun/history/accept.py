"""`invoke accept`: regressed values, or a smaller number of tests, become the level."""

from collections.abc import Sequence

from rigrun.errors import UserError, suggest
from rigrun.history.accepted import Acceptance, add_accepted, read_accepted, stands
from rigrun.history.baselines import RECENT
from rigrun.history.compare import find_runs
from rigrun.history.entry import Entry, Subject
from rigrun.history.overview import chosen, narrowed
from rigrun.history.store import open_store


def accept(
    reason: str, run: str | None, suites: Sequence[str], only: Sequence[str], metrics: Sequence[str]
) -> list[tuple[Acceptance, float]]:
    """Each acceptance, with the level that it replaces."""
    entries = _of_run(run, suites, only) if run else _latest(suites, only)
    earlier = read_accepted()
    found = [
        (
            Acceptance(**subject._asdict(), metric=name, level=_rounded(check.mean), reason=reason, run=entry.run),
            check.level or 0,
        )
        for subject, entry in entries.items()
        for name, check in entry.all_checks.items()
        if (check.regressed if run else stands(check, earlier.get((*subject, name))))
    ]
    if not found:
        where = f"in {run}" if run else "in any job's latest run. For another run, such as one from CI, give --run"
        raise UserError(f"there is no regression to accept {where}.")
    regressed = [each.metric for each, _ in found]
    for name in metrics:
        if name not in regressed:
            raise UserError(f"--metric '{name}' has not regressed. {suggest(name, regressed)}")
    found = [(each, level) for each, level in found if not metrics or each.metric in metrics]
    add_accepted(each for each, _ in found)
    return found


def _rounded(level: float) -> float:
    return level if level.is_integer() else float(f"{level:.6g}")


def _of_run(run: str, suites: Sequence[str], only: Sequence[str]) -> dict[Subject, Entry]:
    entries = {subject: entry for _, own in find_runs(run) for subject, entry in own.items()}
    known = {subject.suite for subject in entries}
    for suite in suites:
        if suite not in known:
            raise UserError(f"{run} has no job of '{suite}'. {suggest(suite, sorted(known))}")
    return {subject: entries[subject] for subject in narrowed(list(entries), suites, only)}


def _latest(suites: Sequence[str], only: Sequence[str]) -> dict[Subject, Entry]:
    """Of pins and the mainline only: somebody's experiment must be named to be accepted."""
    with open_store() as store:
        subjects = chosen(store, suites, only)
        return {subject: entry for subject in subjects for entry in store.entries(subject, RECENT) if entry.all_checks}
