"""Starting a project."""

from pathlib import Path

from invoke.context import Context

from .command import command


@command()
def init(_: Context) -> None:
    """Write a noxfile, a tasks file, a clusters file and a small suite into this folder. Nothing is overwritten."""
    from rigrun.starter import start_project

    print("\n".join(start_project(Path.cwd())))
    print("Next: nox -s example")
