"""Points out acceptances that fit no series, as after a misspelling or the renaming of a job. They have no effect."""

from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches

from rigrun.errors import suggest
from rigrun.history.accepted import Acceptance, Series, accepted_file
from rigrun.history.entry import Subject
from rigrun.history.store import Store
from rigrun.load.catalog import suite_files
from rigrun.node.accelerators import former_labels
from rigrun.results import Run

_PARTS = ("suite", "job", "hardware", "metric")
_RUNS_SEARCHED = 30


def hints_for_history(accepted: Collection[Acceptance], store: Store) -> list[str]:
    if not (accepted and (subjects := store.subjects())):
        return []
    known: set[tuple[str, ...]] = set(subjects)
    for subject in {Subject(*it.series[:3]) for it in accepted}:
        entries = store.entries(subject, _RUNS_SEARCHED, mainline=False)
        known |= {(*subject, name) for entry in entries for name in entry.all_checks}
    return [_hint(it, *_misfit(it.series, known), "in history") for it in accepted if it.series not in known]


def hints_for_run(
    accepted: Mapping[Series, Acceptance], planned: Collection[Series], store: Store, run: Run
) -> Iterator[str]:
    """An entry may well be for another suite or other hardware, so among those only a near miss counts."""
    if not accepted:
        return
    known = {*planned, *((*it[:2], label, it[3]) for it in planned for label in former_labels(it[2]))}
    if not (strays := [it for series, it in accepted.items() if series not in known]):
        return
    seen, is_whole = store.subjects(), run.selection.is_whole
    elsewhere = {"suite": {*suite_files(), *(it.suite for it in seen)}, "hardware": {it.hardware for it in seen}}
    for acceptance in strays:
        at, choices = _misfit(acceptance.series, known)
        part, word = _PARTS[at], acceptance.series[at]
        if part in elsewhere:
            is_close = get_close_matches(word.casefold(), [choice.casefold() for choice in choices])
            is_mistake = bool(is_close) and word not in elsewhere[part]
        else:
            is_mistake = is_whole or (part == "metric" and not run.selection.arguments)
        if is_mistake:
            yield _hint(acceptance, at, choices, "that this run gates")


def _misfit(series: Series, known: Collection[tuple[str, ...]]) -> tuple[int, list[str]]:
    """The first part that fits nothing, and what would."""
    for at in range(len(series)):
        known = [other for other in known if len(other) > at and other[:at] == series[:at]]
        if series[at] not in (choices := sorted({other[at] for other in known})):
            break
    return at, choices


def _hint(acceptance: Acceptance, at: int, choices: list[str], where: str) -> str:
    suite, job, hardware, metric = acceptance.series
    return (
        f"{accepted_file()} accepts {metric} of {suite}/{job} on {hardware}, but there is no {_PARTS[at]} "
        f"'{acceptance.series[at]}' {where}. {suggest(acceptance.series[at], choices)}"
    )
