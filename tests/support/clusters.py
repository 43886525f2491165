"""What the tests of ssh, Slurm and their faults share."""

import contextlib
import json
import shutil

from tests.support.rig import is_running, wait_for

SSH, LOGIN, SLURM_OVER_SSH = PLACEMENTS = ("ascend", "login", "cuda")
# Each start adds a line, so a job that ran twice shows.
BEGIN = 'echo "${SLURM_JOB_ID:-$$}" >>"$SCRATCH/$N.began"\n'
AWAIT_GO = "until [[ -e $SCRATCH/go ]]; do sleep 0.1; done\n"


def named(commands, **settings):
    """Jobs that note their start, from a command or from a job's keys."""
    jobs = {name: {"run": job} if isinstance(job, str) else job for name, job in commands.items()}
    return {name: settings | job | {"env": {"N": name}, "run": BEGIN + job["run"]} for name, job in jobs.items()}


def starts(rig, name):
    """Slurm's id, or else the pid, for each time that the job began."""
    file = rig.scratch / f"{name}.began"
    return file.read_text().split() if file.exists() else []


def await_starts(rig, *names):
    return [wait_for(lambda name=name: starts(rig, name))[-1] for name in names]


def go(rig):
    (rig.scratch / "go").touch()


def run_id(folder):
    return json.loads((folder / "journal.jsonl").read_text().partition("\n")[0])["run"]["id"]


def noted_pids_run(rig):
    return [pid for pid in (rig.scratch / "pids").read_text().split() if is_running(pid)]


def wrap(rig, program, body):
    """Puts a script in front of a program, which it reaches as `$real`."""
    real = shutil.which(program, path=rig.env["PATH"])
    rig.write(f"bin/{program}", f"#!/bin/bash\nreal={real} SCRATCH='{rig.scratch}'\n{body}\n")


@contextlib.contextmanager
def login_script(rig, text=""):
    """ssh sessions run `text` first, and see the rig's wrapped programs."""
    file = rig.lab.folder / "home/.bashrc"
    file.write_text(f"PATH='{rig.path}/bin':$PATH\n{text}\n")
    try:
        yield
    finally:
        file.unlink()
