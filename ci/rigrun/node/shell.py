"""The shells that run users' commands. A site's `setup` runs in one of these, and never sees rigrun's own state."""

from __future__ import annotations

import functools
import os
from shlex import quote
from typing import Any

from rigrun.node import commands
from rigrun.node.environment import parse
from rigrun.node.errors import NodeError

_SETUP_SECONDS = 100
_PRINT_VARIABLES = """set +u -- $(IFS=$' \\n'; compgen -e) MACHTYPE
while (($#)); do printf '%s=%s\\0' "$1" "${!1}"; shift; done"""


def bash(command: str) -> list[str]:
    """It stops at the first failure, in a pipe too."""
    return ["bash", "-eo", "pipefail", "-c", command, "bash"]


def after_setup(setup: str, command: str, folder: str, venv: str = "") -> str:
    """Whatever the set-up does, the command starts in its folder, with its venv in front on PATH."""
    if not setup:
        return command
    activate = f"export VIRTUAL_ENV={quote(venv)} PATH={quote(venv)}/bin:$PATH\n" if venv else ""
    return f"eval {quote(setup)}\ncd {quote(folder)}\n{activate}{command}"


@functools.lru_cache(maxsize=None)
def site_environment(setup: str) -> dict[str, str]:
    """The variables of a shell that has run the set-up, with bash's MACHTYPE."""
    done = commands.run(bash(f"eval {quote(setup)} >&2\nunset IFS\n{_PRINT_VARIABLES}"), _SETUP_SECONDS)
    if done.status or not done.output:
        raise NodeError(f"its 'setup' failed: {done.complaint}")
    return parse(done.text)


def read_script(name: str) -> str:
    """A file of this package, which may lie in a zipapp."""
    loader: Any = __spec__.loader
    return os.fsdecode(loader.get_data(os.path.join(os.path.dirname(__file__), name)))
