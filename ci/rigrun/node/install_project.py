"""Installs a project as editable, and checks that the venv has what it needs. It runs on the job's own interpreter."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

from rigrun.node.job import Project
from rigrun.node.messages import decode
from rigrun.node.venv_notes import PROJECT_NAMES
from rigrun.node.venv_packages import needs_of, packages_on, parse, satisfies


def install(project: Project, top: Path, backend: str) -> None:
    """Without isolation, so that it needs no index, and an extension is built against the torch that it will meet."""
    env = {**os.environ, "PYTHONPATH": backend, "PATH": f"{os.environ['PATH']}:{backend}/bin"}
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--use-pep517", "--ignore-installed"]
    options += ["--no-warn-script-location", "--disable-pip-version-check", "--no-compile", "--no-user"]
    editables = [word for folder in project.folders for word in ("--editable", str(top / folder))]
    command = [sys.executable, "-I", "-m", "pip", "install", *options, *editables]  # PYTHONPATH is for pip's children
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    if done.returncode:  # otherwise, a backend's warnings would bury the job's own output
        sys.exit(f"{done.stdout.decode(errors='replace')}rigrun: the project could not be installed")


def check(project: Project, top: Path) -> None:
    """A lock that lags behind would test other versions than users get, or let tests skip for a missing package."""
    own = packages_on([sysconfig.get_path("purelib")])
    Path(sys.prefix, PROJECT_NAMES).write_text("\n".join(own))
    everything = packages_on(sys.path)
    first = [(top / folder).resolve().as_uri() for folder in project.folders[:1]]
    roots = [f"{name}[{','.join(project.extras) * (_url_of(it) in first)}]" for name, it in own.items()]
    faults = {
        f"rigrun: the project needs {need.name}{need.specifier}, but the venv has {found.version if found else 'none'}."
        for _, need in needs_of(parse([*roots, *project.wanted]), own)
        for found in [everything.get(need.name)]
        if need.name not in (*own, *project.unchecked) and not (satisfies(found, need) or (found and need.url))
    }
    if faults:
        sys.exit("\n".join([*sorted(faults), "rigrun: update its lock, or add that to the venv's 'packages'"]))


def _url_of(package: metadata.Distribution) -> str:
    return str(json.loads(package.read_text("direct_url.json") or "{}").get("url"))


def main(described: str, top: str, backend: str) -> None:
    project = decode(described.encode())
    if project.folders:
        install(project, Path(top).resolve(), backend)
    check(project, Path(top))
