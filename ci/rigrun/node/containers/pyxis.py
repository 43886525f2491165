"""enroot, through Slurm's pyxis plugin. It removes a container that has no name when its step ends."""

from __future__ import annotations

import re
from typing import Mapping

from rigrun.node.containers.base import Engine, Importer, Request, Start
from rigrun.node.containers.container import Container
from rigrun.node.containers.registry import DOCKER_HUB, Access, Reference
from rigrun.node.environment import select
from rigrun.node.files import read_text

_SETTINGS = ("ENROOT_*", "PYXIS_*")


def _start(container: Container, request: Request) -> Start:
    mounts = [f"{bind.source}:{bind.target}:{'ro' if bind.is_read_only else 'rw'}" for bind in request.binds]
    cpus = request.env.get("SLURM_CPUS_PER_TASK")
    # enroot gets only what the step does, and so would the job. The image's own PATH and HOME replace the host's.
    for_enroot = sorted(select(request.env, (*_SETTINGS, "XDG_*")))
    is_in_step = "SLURM_STEP_ID" in request.env  # such as that of one node among several
    words = [
        *("srun", "--nodes=1", "--ntasks=1", *([f"--cpus-per-task={cpus}"] if cpus else [])),
        *(["--overlap", f"--nodelist={request.env['SLURMD_NODENAME']}"] if is_in_step else []),
        *["--pty"] * request.has_terminal,
        f"--export={','.join(['PATH', 'HOME', *for_enroot])}",
        f"--container-image={container.image}",
        f"--container-mounts={','.join([*mounts, *container.mounts])}",
        f"--container-workdir={request.workdir}",
        *("--container-writable", "--no-container-entrypoint", "--no-container-mount-home"),
        *container.run_options,
        "bash",
    ]
    return Start(words, unset=for_enroot)


def _import_command(_container: Container, name: Reference, file: str) -> list[str]:
    """Every version reads a digest in the tag's place. Before version 4, `@` can only follow a user's name."""
    user = f"{name.user}@" if name.user else ""
    registry = "" if name.registry == DOCKER_HUB else f"{name.registry}#"
    uri = f"docker://{user}{registry}{name.repository}:{name.digest or name.tag}"
    return ["enroot", "import", "-o", file, uri if name.registry else name.text]


def _access(name: Reference, env: Mapping[str, str]) -> Access:
    """enroot's credentials are a netrc file, in which a password may name a variable."""
    settings = env.get("XDG_CONFIG_HOME") or f"{env.get('HOME')}/.config"
    entries = read_text(f"{env.get('ENROOT_CONFIG_PATH') or settings + '/enroot'}/.credentials")
    logins = [
        f"{user}:{env.get(password.strip('${}'), '') if password.startswith('$') else password}"
        for host, user, password in re.findall(r"(?m)^\s*machine\s+(\S+)\s+login\s+(\S+)\s+password\s+(\S+)", entries)
        if host in name.hosts and name.user in ("", user)
    ]
    return Access(next(iter(logins), ""), is_plain_http=bool(env.get("ENROOT_ALLOW_HTTP")))


ENGINE = Engine(
    start=_start,
    importer=Importer(".sqsh", _import_command, _access),
    settings=_SETTINGS,
    takes_device_flags=False,  # Slurm confines it, and enroot's hooks bring the driver
)
