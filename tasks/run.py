"""Starting a run."""

from invoke.context import Context

from rigrun.errors import UserError
from rigrun.run.options import OPTIONS

from .command import command, program_name, words_after_dashes


@command(iterable=["suite", "only", "source"], help={"suite": "a suite to run (repeatable)", **OPTIONS})
def run(
    _: Context,
    suite: list[str],
    only: list[str],
    source: list[str],
    cluster: str | None = None,
    jobs: str | None = None,
    out: str | None = None,
    resume: str | None = None,
    against: str | None = None,
    rehearse: bool = False,
    no_rehearse: bool = False,
    dry_run: bool = False,
    json: bool = False,
    last_failed: bool = False,
    fail_fast: bool = False,
    detach: bool = False,
) -> bool:
    """Run one or more suites as one plan. Words after `--` go to a suite's own code, or else to pytest."""
    from rigrun.run import runner
    from rigrun.run.request import Request, parse_jobs, rehearsal_choice
    from rigrun.stage.sources import parse_overrides

    if not suite and not resume:
        raise UserError("name a suite with --suite, or a run with --resume. `nox -l` lists the suites.")
    request = Request(
        suites=tuple(dict.fromkeys(suite)),
        program=program_name(),
        cluster=cluster,
        only=tuple(only),
        jobs=parse_jobs(jobs),
        out=out,
        resume=resume,
        sources=parse_overrides(source),
        against=against,
        rehearse=rehearsal_choice(rehearse, no_rehearse),
        dry_run=dry_run,
        json=json,
        last_failed=last_failed,
        fail_fast=fail_fast,
        detach=detach,
        arguments=tuple(words_after_dashes()),
    )
    return runner.run(request)
