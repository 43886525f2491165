"""One session per suite, and the project's own checks."""

import sys
from pathlib import Path

import nox

from rigrun.sessions import register

register()


def run_tool(session: nox.Session, tool: str, *arguments: str) -> None:
    session.run(str(Path(sys.executable).with_name(tool)), *arguments, external=True)


@nox.session(python=False)
def tests(session: nox.Session) -> None:
    """Run rigrun's own tests. Arguments go to pytest."""
    run_tool(session, "pytest", *(session.posargs or ["--numprocesses=5"]))


@nox.session(python=False)
def lint(session: nox.Session) -> None:
    """Check style, types, shell scripts and layers."""
    scripts = [path for folder in ("ci", "suites", "tests") for path in Path(folder).rglob("*.sh")]
    run_tool(session, "ruff", "check")
    run_tool(session, "ruff", "format", "--check")
    run_tool(session, "mypy")
    run_tool(session, "shellcheck", ".ci/run", *map(str, scripts))
    run_tool(session, "lint-imports")


@nox.session(python=False, default=False)
def bench(session: nox.Session) -> None:
    """Time rigrun beside its peers. Arguments choose modules of tests/bench."""
    run_tool(session, "python", "-m", "tests.bench", *session.posargs)
