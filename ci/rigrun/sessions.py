"""Nox sessions, one per suite. In a noxfile: `from rigrun.sessions import register`, then `register()`."""

import argparse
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


def _nox_options() -> argparse.Namespace:
    """Nox tells a session neither of these, so they are read from its command line."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--install-only", action="store_true")
    parser.add_argument("--reuse-venv", default=nox.options.reuse_venv)
    return parser.parse_known_args(sys.argv[1 : sys.argv.index("--") if "--" in sys.argv else None])[0]


def _run(suite: str, session: nox.Session) -> bool:
    from rigrun import command_log
    from rigrun.run.request import Request, parse_jobs, parse_session_options, rehearsal_choice
    from rigrun.run.runner import run
    from rigrun.stage.sources import parse_overrides

    options, arguments = parse_session_options(suite, session.posargs)
    nox_options = _nox_options()
    if options.verbose:
        command_log.show()
    request = Request(
        suites=(suite,),
        program="nox",
        cluster=options.cluster,
        only=tuple(options.only),
        jobs=parse_jobs(options.jobs),
        out=options.out,
        resume=options.resume,
        sources=parse_overrides(options.source),
        against=options.against,
        rehearse=rehearsal_choice(options.rehearse, options.no_rehearse),
        dry_run=options.dry_run,
        json=options.json,
        last_failed=options.last_failed,
        fail_fast=options.fail_fast,
        detach=options.detach,
        install_only=nox_options.install_only,
        rebuild_venvs=nox_options.reuse_venv == "never",
        arguments=tuple(arguments),
    )
    return run(request)
