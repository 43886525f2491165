"""Venvs: the command that builds one, and each job's own layer over it."""

import glob
import os
import shlex

from rigrun.node.attempt import Attempt
from rigrun.node.files import read_text, write_text
from rigrun.node.job import Job, VenvBuild
from rigrun.node.reasons import Reason
from rigrun.node.strict import strict


def _layer_of(job: Job) -> str:
    return f"{job.work}/layer"


def prepare(attempt: Attempt) -> None:
    job = attempt.job
    if job.builds:
        write_text(f"{job.work}/requirements.txt", f"{job.builds.requirements}\n")
    if job.venv:
        # What the job installs lands in its layer, and the cached venv under that stays as it is.
        if not job.inherits_layer:
            attempt.copy(f"{job.venv}/template", _layer_of(job))
        hidden = {f"{venv}/bin" for venv in job.hidden_venvs}
        path = [folder for folder in attempt.inherited.get("PATH", os.defpath).split(":") if folder not in hidden]
        attempt.env["PATH"] = f"{_layer_of(job)}/bin:{attempt.env.get('PATH', ':'.join(path))}"
        attempt.env["VIRTUAL_ENV"] = _layer_of(job)


def check_vendor(attempt: Attempt) -> None:
    """uv does not see the image, so in a job it installs its own build of a vendor's package over it."""
    job = attempt.job
    modules = read_text(f"{job.venv}/vendor-modules.txt").split() if job.venv else []
    layer = f"{glob.escape(_layer_of(job))}/lib/*/site-packages"
    if replaced := [it for it in modules if glob.glob(f"{layer}/{it}/__init__.py") or glob.glob(f"{layer}/{it}.*")]:
        attempt.fail(Reason.SETUP, f"it replaced the cluster's own {', '.join(replaced)}")


def build_command(job: Job, build: VenvBuild) -> str:
    """The job's own command is the venv's `setup`."""
    builder = shlex.join([build.python, "-I", job.program, "build-venv"])
    entry, vendor = shlex.quote(job.work), shlex.join(build.vendor)
    own_python = shlex.quote(build.own_python if os.access(build.own_python, os.X_OK) else "")
    uv = shlex.quote(build.uv) if os.access(build.uv, os.X_OK) else '"$(type -P uv)"'  # after the site's set-up
    activated = f'VIRTUAL_ENV={entry}/venv PATH={entry}/venv/bin:$PATH "$BASH" -eo pipefail -c'
    return "\n".join(
        [
            f"{builder} install {entry} {own_python} {uv} {shlex.quote(build.uv_version)} {vendor}",
            f"{activated} {shlex.quote(strict(job.command))} bash",
            f"{builder} seal {entry} {vendor}",
        ]
    )
