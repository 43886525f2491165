"""Runs a job's commands: in its tree, with its variables, on the host or in its image."""

from __future__ import annotations

import os
import shlex

from rigrun.node.accelerators import DEVICE_VARIABLES
from rigrun.node.attempt import Attempt, Command, Outcome
from rigrun.node.collect import read_part
from rigrun.node.environment import select
from rigrun.node.errors import NodeError
from rigrun.node.files import read_text, remove
from rigrun.node.job import Job
from rigrun.node.log import Log
from rigrun.node.processes import TAG_VARIABLE
from rigrun.node.reasons import Reason
from rigrun.node.shell import after_setup, bash, module_system, read_script, recorded_status
from rigrun.node.steps import ccache, container, pytest, venv
from rigrun.node.strict import NOTE, strict

LAST_COMMAND = "last-command"  # in the folder of an attempt that has results: the statuses of its pipe, then its text
# A site's set-up cannot change these.
_FIXED = ("JOB_DIR", "RIGRUN_DEVICES", TAG_VARIABLE, "TREE_*", "FILES_*", *DEVICE_VARIABLES)


def run_job(attempt: Attempt) -> Outcome:
    job = attempt.job
    own = pytest.preamble(job) + _own_command(job)
    if job.builds:
        text = venv.build_command(job, job.builds)
    elif job.service:
        # All three commands must share the one shell that ran the site's set-up, or that is in the image.
        run_service, ready, ready_within = job.service
        arguments = shlex.join([strict(run_service), strict(ready), str(ready_within), own])
        text = f"set -- {arguments}\n{read_script('steps/service.sh')}"
        return _run_beside_service(attempt, ccache.enabled(job, text))
    else:
        text = own
    return run(attempt, ccache.enabled(job, text), job.timeout, job.silence)


def _own_command(job: Job) -> str:
    file = shlex.quote(f"{job.folder}/{LAST_COMMAND}")
    note = f'printf "%s\\n" "${{rigrun_pipe-${{PIPESTATUS[*]}}}}" "$BASH_COMMAND" >|{file} 2>/dev/null || :'
    return f"trap {shlex.quote(note)} EXIT; " * job.has_results + strict(job.command)


def _run_beside_service(attempt: Attempt, text: str) -> Outcome:
    job = attempt.job
    attempt.service_log = Log(f"{job.folder}/service.log", attempt.secrets.values())
    outcome = run(attempt, text, job.timeout, job.silence)
    attempt.service_log = None
    if why := read_text(f"{job.folder}/service.failed"):
        size = os.path.getsize(f"{job.folder}/service.log")
        last = read_part(f"{job.folder}/service.log", max(0, size - 8192), 8192).splitlines()[-20:]
        attempt.log.write(b"".join(line + b"\n" for line in [*last, os.fsencode(why.strip())]), is_last=True)
    return outcome


def run(
    attempt: Attempt, text: str, timeout: float, silence: float | None = None, *, is_cleanup: bool = False
) -> Outcome:
    outcome, note = _run(attempt, text, timeout, silence, is_cleanup=is_cleanup), f"{attempt.job.folder}/{NOTE}"
    has_failed = read_text(note)
    remove(note)
    return outcome._replace(code=1) if has_failed and outcome.has_passed else outcome


def _run(attempt: Attempt, text: str, timeout: float, silence: float | None, *, is_cleanup: bool) -> Outcome:
    job = attempt.job
    own = {**attempt.env, "JOB_DIR": job.files, "RIGRUN_DEVICES": ",".join(attempt.devices), TAG_VARIABLE: job.tag}
    if job.container:  # the cluster's set-up is for its hosts, and means nothing inside an image
        return container.run(attempt, job.container, text, own, (timeout, silence), is_cleanup=is_cleanup)
    env = {**attempt.inherited, **own}
    if not job.site_setup:
        return attempt.execute(Command(bash(text), env), job.tree, timeout, silence, is_cleanup=is_cleanup)
    env = {**attempt.inherited, **module_system(), **own}
    record = f"{job.work}/exit-status-{job.tag}"
    fixed = select(env, (*_FIXED, *job.copies, *job.ports, *["VIRTUAL_ENV"] * bool(job.venv)))
    command = Command(bash(after_setup(job.site_setup, text, job.tree, record, fixed)), env)
    outcome = attempt.execute(command, job.tree, timeout, silence, is_cleanup=is_cleanup)
    if outcome.state != Reason.EXIT or outcome.code is None:
        return outcome
    try:
        return outcome._replace(code=recorded_status(record, outcome.code))
    except NodeError as error:
        return Outcome(Reason.SETUP, note=str(error))
