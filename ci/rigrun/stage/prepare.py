"""Runs a source's `prepare` command in its checkout. All that it starts ends with it, or with a killed runner."""

import os
from collections.abc import Mapping
from pathlib import Path

from rigrun.errors import UserError
from rigrun.hosts.environment import INHERITED
from rigrun.hosts.process import run_program
from rigrun.hosts.program import confined
from rigrun.node.environment import select
from rigrun.node.shell import bash

PREPARE_SECONDS = 6 * 3600


def prepare(command: str, folder: Path, env: Mapping[str, str]) -> None:
    inherited = select(os.environ, (*INHERITED, "GIT_CONFIG_*", "GIT_SSL_*", "SSH_AUTH_SOCK"))
    done = run_program(confined(*bash(command)), cwd=folder, env={**inherited, **env}, timeout=PREPARE_SECONDS)
    if done.status:
        raise UserError(f"'prepare' failed: {done.complaint}")
