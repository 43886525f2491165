"""What this host has: a root, devices, a toolchain, programs and interpreters."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import os
import shlex
import shutil
import sys
from typing import Iterator, Mapping, NamedTuple, Sequence

from rigrun.node import commands, toolkit
from rigrun.node.accelerators import ACCELERATORS, DEVICE_VARIABLES, census
from rigrun.node.accelerators.base import Device, ToolHangsError
from rigrun.node.accelerators.state import State
from rigrun.node.allocation import Allocation
from rigrun.node.environment import ORIGINAL, select
from rigrun.node.errors import NodeError
from rigrun.node.schedulers import DIRECT, SCHEDULERS
from rigrun.node.shell import after_setup, module_system, read_script, run_confined, site_environment
from rigrun.node.status import HOSTNAME
from rigrun.node.users import absolute_root, claim_root

_COMMAND_SECONDS = 100


class Facts(NamedTuple):
    root: str  # this user's part of it
    programs: str  # the folder of this user's zipapps
    hostname: str
    system: str
    cpus: int
    free_bytes: int
    python: str  # that runs this program
    toolchain: str
    toolkit: Mapping[str, str]  # the variables of the vendors' toolkits
    visible: Mapping[str, str]  # those by which the caller has chosen devices
    devices: Mapping[str, Sequence[Device]] = {}  # by kind
    silent: Mapping[str, str] = {}  # by kind: why a device that seems to be there cannot be used
    queue: str = ""  # the scheduler's usual one
    hung: Mapping[str, str] = {}  # by kind: why its devices are taken on trust
    node_devices: int = 0  # the most that a node of the usual queue has


class Wanted(NamedTuple):
    """The devices to look for."""

    kinds: Sequence[str]
    stated: int | None  # how many the cluster says that there are


class Interpreter(NamedTuple):
    path: str
    identity: str


def probe(
    root: str, setup: str, toolchain: str, pass_env: Sequence[str], wanted: Wanted, batch: tuple[str, Allocation]
) -> Facts:
    env, own = site_environment(setup), claim_root(root)
    disk, system = os.statvfs(own), os.uname()
    facts = Facts(
        root=own,
        programs=f"{absolute_root(root)}/node-{os.geteuid()}",
        hostname=HOSTNAME,
        system=f"{system.sysname} {system.release} {system.machine}",
        cpus=len(os.sched_getaffinity(0)),
        free_bytes=disk.f_bavail * disk.f_frsize,
        python=sys.executable,
        toolchain=_describe_toolchain(env, setup, toolchain, pass_env),
        toolkit=toolkit.variables(ORIGINAL, ACCELERATORS),
        visible={name: env[name] for name in DEVICE_VARIABLES if name in env},
    )
    scheduler, usual = batch
    if scheduler == DIRECT:
        return _with_devices(facts, wanted, env)
    with contextlib.suppress(NodeError):  # the checks say what is wrong
        queue = SCHEDULERS[scheduler].check(usual, {})
        return facts._replace(queue=queue.name, node_devices=queue.devices)
    return facts


def _with_devices(facts: Facts, wanted: Wanted, env: Mapping[str, str]) -> Facts:
    devices, silent, hung = {}, {}, {}
    for kind in wanted.kinds:
        accelerator = ACCELERATORS[kind]
        if accelerator.is_present(env):
            try:
                if wanted.stated is None:
                    devices[kind] = accelerator.detect(env)
                else:
                    file = f"{facts.root}/devices-{kind}-{HOSTNAME}"
                    devices[kind], hung[kind] = census.take(accelerator, env, wanted.stated, file)
            except NodeError as error:
                silent[kind] = str(error)
    return facts._replace(devices=devices, silent=silent, hung=hung)


def device_states(kind: str, devices: Sequence[Device], setup: str) -> Mapping[str, State]:
    try:
        return ACCELERATORS[kind].sample(site_environment(setup), devices)
    except ToolHangsError:
        return {}


def _which(program: str, env: Mapping[str, str]) -> str | None:
    return shutil.which(program, path=env.get("PATH", os.defpath))


def _describe_toolchain(env: Mapping[str, str], setup: str, toolchain: str, pass_env: Sequence[str]) -> str:
    """It is in every job's key, so a change to how it is spelt costs users their builds and their resumable runs."""
    vendors = ACCELERATORS.values()
    compilers = ["cc", "c++", "clang", "cmake", *(name for vendor in vendors for name in vendor.compilers)]
    files = ["/etc/os-release", *(file for vendor in vendors for file in vendor.toolkit_files)]
    lines = []
    for file in (*files, *filter(None, (_which(compiler, env) for compiler in compilers))):
        with contextlib.suppress(OSError):
            about = os.stat(file)
            lines.append(f"{file} {about.st_size} {int(about.st_mtime)}\n")
    counted = {**_set_by(setup), **select(env, pass_env)}
    lines += [f"{name}={shlex.quote(value)}\n" for name, value in sorted(counted.items())]
    if toolchain:
        done = run_confined(after_setup(f"eval {shlex.quote(setup)} >&2", toolchain, os.getcwd(), os.devnull))
        if done.status:
            raise NodeError(f"its 'toolchain' failed: {done.complaint}")
        lines.append(done.text)
    return f"{hashlib.sha256(os.fsencode(''.join(lines))).hexdigest()}  - {env['MACHTYPE']}"


def _set_by(setup: str) -> dict[str, str]:
    """What it adds to variables, as by `module load`. What differs each time, such as a date, is left out."""
    steady = site_environment(setup).items() & site_environment(f"{setup}\n:").items() if setup else ()
    added = {
        name: ":".join(part for part in value.split(":") if part not in ORIGINAL.get(name, "").split(":"))
        for name, value in steady
        if not name.startswith("_") and name not in {*module_system(), "SHLVL", "PWD", "OLDPWD"}
    }
    return {name: value for name, value in added.items() if value}


def missing_paths(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not os.path.exists(path)]


def missing_programs(ours: Sequence[str], theirs: Sequence[str], setup: str) -> list[str]:
    """Only jobs get the cluster's set-up."""
    lacking = {program for program in ours if not _which(program, ORIGINAL)}
    return sorted(lacking.union(program for program in theirs if not _which(program, site_environment(setup))))


def check_queue(scheduler: str, usual: Allocation, jobs: Mapping[str, Allocation]) -> str:
    return SCHEDULERS[scheduler].check(usual, jobs).summary


def find_python(stated: str, own: str, version: str, vendor: Sequence[str], setup: str) -> Interpreter | None:
    """The first interpreter that a venv of this version, on these packages of a vendor's, can be built with."""
    env, stated = site_environment(setup), os.path.expanduser(stated)
    if stated and not _which(stated, env):
        raise NodeError(f"its 'python', {stated}, is not a program")
    for candidate in filter(None, _python_candidates(stated, own, version, env)):
        describe = [candidate, "-I", "-c", read_script("describe_python.py"), version, *vendor]
        done = commands.run(describe, _COMMAND_SECONDS, env)
        if not done.status:
            return Interpreter(*done.text.splitlines()[-1].split("\t"))
    return None


def _python_candidates(stated: str, own: str, version: str, env: Mapping[str, str]) -> Iterator[str]:
    yield from (stated, own, f"python{version or 3}", "python3")
    home = env.get("HOME", "")
    uv = env.get("UV_PYTHON_INSTALL_DIR") or f"{env.get('XDG_DATA_HOME') or f'{home}/.local/share'}/uv/python"
    for start in (f"{uv}/cpython-", f"{env.get('PYENV_ROOT') or f'{home}/.pyenv'}/versions/"):
        yield from sorted(glob.glob(f"{glob.escape(start)}{version}*/bin/python3"))
