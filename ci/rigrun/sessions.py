"""Nox sessions, one per suite. In a noxfile: `from rigrun.sessions import register`, then `register()`."""

import sys
from collections.abc import Callable

import nox

from rigrun.errors import UserError
from rigrun.load.catalog import describe, suite_files


def register() -> None:
    try:
        files = suite_files()
    except UserError as error:
        raise SystemExit(f"rigrun: {error}") from None
    for name, file in files.items():
        session = _session_for(name)
        session.__doc__ = describe(file)
        nox.session(name=name, python=False, default=False)(session)


def _session_for(suite: str) -> Callable[[nox.Session], None]:
    def run_suite(session: nox.Session) -> None:
        try:
            ok = _run(suite, session)
        except UserError as error:
            print(f"rigrun: {error}", file=sys.stderr)  # Nox would put a full stop after a path or a command
            session.error()
        if not ok:
            session.error("the run is not ok")

    return run_suite


def _run(suite: str, session: nox.Session) -> bool:
    from rigrun.run.request import Request, parse_jobs, parse_session_options, rehearsal_choice
    from rigrun.run.runner import run
    from rigrun.stage.sources import parse_overrides

    options, arguments = parse_session_options(suite, session.posargs)
    nox_options = session._runner.global_config  # Nox offers these in no other way
    request = Request(
        suites=(suite,),
        program="nox",
        cluster=options.cluster,
        only=tuple(options.only),
        jobs=parse_jobs(options.jobs),
        out=options.out,
        resume=options.resume,
        sources=parse_overrides(options.source),
        rehearse=rehearsal_choice(options.rehearse, options.no_rehearse),
        dry_run=options.dry_run,
        json=options.json,
        install_only=nox_options.install_only,
        rebuild_venvs=nox_options.reuse_venv == "never",
        arguments=tuple(arguments),
    )
    return run(request)
