"""Runs a source's `prepare` command in its checkout."""

from collections.abc import Mapping
from pathlib import Path

from rigrun.errors import UserError
from rigrun.hosts.environment import INHERITED, inherit
from rigrun.hosts.process import run_program
from rigrun.hosts.shell import fragment

PREPARE_SECONDS = 6 * 3600


def prepare(command: str, folder: Path, env: Mapping[str, str]) -> None:
    inherited = inherit((*INHERITED, "GIT_CONFIG_*", "GIT_SSL_*", "SSH_AUTH_SOCK"))
    shell = ["bash", "-c", fragment("stage/prepare.sh"), "bash", command]
    done = run_program(shell, cwd=folder, env={**inherited, **env}, timeout=PREPARE_SECONDS)
    if done.status:
        raise UserError(f"'prepare' failed: {done.complaint}")
