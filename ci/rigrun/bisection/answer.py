"""What a bisection says: a line for each probe, then the commit."""

from pathlib import Path
from statistics import median

from msgspec import Struct

from rigrun.console.text import short

from .commits import Commits
from .levels import Levels
from .probes import Probe
from .search import Search


class Candidate(Struct, frozen=True, kw_only=True):
    commit: str
    subject: str
    run: str  # the folder of its latest probe
    value: float | None  # the median of the metric


class Answer(Struct, frozen=True, kw_only=True):
    format: int = 1
    commit: str | None  # None if several candidates are left
    subject: str | None
    run: str | None
    clear: bool  # false if the metric's step there may be noise
    candidates: list[Candidate]  # newest first
    good: str
    bad: str
    rehearsal: bool
    levels: Levels | None
    probes: list[Probe]


def answer_of(suspects: list[str], search: Search, commits: Commits, probes: list[Probe], rehearsal: bool) -> Answer:
    candidates = [
        Candidate(
            commit=commit,
            subject=commits.subject(commit),
            run=search.probes_of(commit)[-1].folder,
            value=median(values) if (values := search.values(commit)) else None,
        )
        for commit in suspects
    ]
    only = candidates[0] if len(candidates) == 1 else None
    return Answer(
        commit=only.commit if only else None,
        subject=only.subject if only else None,
        run=only.run if only else None,
        clear=search.is_clear,
        candidates=candidates,
        good=commits.good,
        bad=commits.bad,
        rehearsal=rehearsal,
        levels=search.levels,
        probes=probes,
    )


def probe_line(search: Search, probe: Probe) -> str:
    """The ends say what the job did, and later commits what that means."""
    shown = [search.levels.metric] if search.levels else list(probe.metrics)[:3]
    figures = ", ".join(f"{name} {probe.metrics[name]:g}" for name in shown if name in probe.metrics)
    word: str = probe.outcome
    if search.has_checked_ends and probe.outcome in ("passed", "failed"):
        word = search.verdict(probe.commit) or "unclear"
    return f"{Path(probe.folder).name.replace('-', ' ')}  {word:11}  {figures or probe.message}".rstrip()


def levels_line(levels: Levels) -> str:
    return (
        f"{levels.metric} goes from {levels.good:g} to {levels.bad:g}, with noise {levels.noise:.2g}. "
        f"The threshold is {levels.threshold:g}."
    )


def describe(answer: Answer) -> str:
    doubt = "" if answer.clear else "Not certain: the step from the last good commit is within the noise.\n"
    return doubt + _candidates(answer)


def _candidates(answer: Answer) -> str:
    first = answer.candidates[0]
    if answer.commit:
        figure = f"\n{answer.levels.metric} is {first.value:g} there." if answer.levels else ""
        return f"First bad commit: {first.commit} {first.subject}{figure}\nIts run: {short(Path(first.run))}"
    return "\n".join(
        [
            f"The first bad commit is one of these {len(answer.candidates)}. Only the newest could be judged:",
            *(f"  {one.commit} {one.subject}  ({short(Path(one.run))})" for one in answer.candidates),
        ]
    )
