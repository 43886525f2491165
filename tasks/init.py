"""Starting a project."""

from pathlib import Path

from invoke.context import Context

from .command import command


@command()
def init(_: Context) -> None:
    """Write a suite for this repository's tests, a noxfile, a tasks file and a clusters file. No file is changed."""
    from rigrun.starter import start_project

    print("\n".join(start_project(Path.cwd())))
