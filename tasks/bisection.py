"""invoke bisect. Invoke puts this folder on `sys.path`, where a file of that name would hide Python's own module."""

from invoke.context import Context

from rigrun.errors import UserError
from rigrun.run.options import OPTIONS

from .command import command, program_name, words_after_dashes

_HELP = {
    "suite": "the suite",
    "only": "the one job that tells good from bad; what it needs runs too",
    "source": "the name of the source whose commits are searched",
    "good": "a commit, tag or branch at which the job was good",
    "bad": "a later one at which it is bad",
    "metric": "seek a change in this metric (default: a failure, or else the metric that is clearly worse)",
    "out": "the folder of its probes (default: under .rigrun/bisections)",
    "json": "print the answer as JSON, and progress on standard error",
    **{option: OPTIONS[option] for option in ("cluster", "rehearse", "no-rehearse")},
}


@command(help=_HELP)
def bisect(
    _: Context,
    suite: str = "",
    only: str = "",
    source: str = "",
    good: str = "",
    bad: str = "",
    cluster: str | None = None,
    metric: str | None = None,
    out: str | None = None,
    rehearse: bool = False,
    no_rehearse: bool = False,
    json: bool = False,
) -> bool:
    """Find the commit that broke a job or worsened a metric. The same command again resumes."""
    from rigrun.bisection.command import bisect
    from rigrun.bisection.record import Question
    from rigrun.run.request import rehearsal_choice

    required = {"--suite": suite, "--only": only, "--source": source, "--good": good, "--bad": bad}
    if missing := [option for option, value in required.items() if not value]:
        raise UserError(f"bisect needs {', '.join(missing)}. See `{program_name()} --help bisect`.")
    question = Question(
        suite=suite,
        only=only,
        source=source,
        good=good.removeprefix("@"),
        bad=bad.removeprefix("@"),
        cluster=cluster,
        metric=metric,
        rehearse=rehearsal_choice(rehearse, no_rehearse),
        arguments=tuple(words_after_dashes()),
    )
    return bisect(question, program_name(), out, json=json)
