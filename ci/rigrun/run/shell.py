"""`invoke shell`: opens a shell where a job of a run failed."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

from rigrun.errors import UserError
from rigrun.hosts import program
from rigrun.hosts.probe import probe
from rigrun.node import job_shell, processes, runs
from rigrun.node.wording import few
from rigrun.plan.job import Job
from rigrun.plan.select import matching
from rigrun.run.journal import read_state
from rigrun.run.state import State, places_of


def open_shell(folder: Path, pattern: str, words: list[str]) -> int:
    """Returns its exit status. One word is a line of bash; none is an interactive shell."""
    state = read_state(folder)
    job = _choose(state, pattern)
    place, has_terminal = places_of(state)[job.cluster], os.isatty(0) and os.isatty(1)
    host, facts = place.host, probe(place.host)
    request = job_shell.Request(
        attempt=place.folder_of(state.latest[job.id], folder),
        tag=processes.new_tag(place.on_node.tag),
        command=words[0] if len(words) == 1 else shlex.join(words),
        program=f"{facts.programs}/{program.file_name()}",
        has_terminal=has_terminal,
    )
    secrets = {name: os.environ[name] for name in job.spec.secrets if os.environ.get(name)}
    script = host.remote(job_shell.prepare)(request, secrets)
    if host.cluster.runs_in_place:
        command = program.local_command("shell", script)
    else:
        command = host.attached([facts.python, "-IS", "-X", "utf8", request.program, "shell", script], has_terminal)
    signal.signal(signal.SIGINT, lambda *_: None)  # it is for the command
    try:
        status = subprocess.call(command)
    finally:
        with contextlib.suppress(UserError):  # without its connection, the shell ends itself
            host.remote(runs.stop_attempt)(place.on_node, request.tag)
            host.remote(job_shell.remove_folder)(script)
    return status if status >= 0 else 128 - status


def _choose(state: State, pattern: str) -> Job:
    fitting = matching(state.planned.jobs, pattern, "--job")
    ended = [job for job in fitting if job.id in state.latest and job.id not in state.open]
    chosen = [job for job in ended if job.id in state.results and state.results[job.id].went_wrong] or ended
    if not chosen:
        why = "has not ended" if fitting[0].id in state.open else "never started"
        raise UserError(f"{fitting[0].id} {why}, so it has left no tree to open.")
    if len(chosen) > 1:
        raise UserError(f"--job '{pattern}' fits {len(chosen)} jobs. Name one: {few([job.id for job in chosen])}.")
    return chosen[0]
