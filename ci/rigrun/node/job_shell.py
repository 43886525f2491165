"""A shell in the tree that an attempt left, with its variables, container and devices.

It is supervised as a job is, but keeps the caller's input and output. It has a folder of its own, so the attempt's log
and results stay as they are.
"""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from typing import Mapping, NamedTuple

from rigrun.node import processes
from rigrun.node.attempt import Attempt, Command, EndedEarly, Outcome
from rigrun.node.children import GRACE
from rigrun.node.environment import inherit
from rigrun.node.errors import NodeError
from rigrun.node.files import describe_error, read_text, remove, write_text
from rigrun.node.job import Job, from_script, to_script
from rigrun.node.messages import decode, encode
from rigrun.node.reasons import Reason
from rigrun.node.schedulers import BATCH_SCHEDULERS
from rigrun.node.status import WAITING, read_status
from rigrun.node.steps import (
    ccache,
    command,
    container,
    devices,
    gathered,
    image,
    inputs,
    nodes,
    ports,
    project,
    secrets,
    submissions,
    tree,
    venv,
)

_SECONDS = 4 * 3600  # a forgotten shell must not hold its devices for ever
_CANNOT_START = 2
_OWNER = "owner"


class Request(NamedTuple):
    attempt: str  # its folder
    tag: str
    command: str
    program: str
    has_terminal: bool


def prepare(request: Request, secret_values: Mapping[str, str]) -> str:
    """Returns the script to open. The shell lasts only as long as the process that is called here."""
    try:
        job = from_script(os.fsencode(read_text(f"{request.attempt}/job.sh")))
    except ValueError:
        raise NodeError(f"{request.attempt} is gone, or is from an earlier release. Run the job again") from None
    folder, seconds = f"{job.run.folder}/shells/{request.tag}", max(job.timeout, _SECONDS)
    used = read_status(request.attempt).devices
    prompt = shlex.quote(f"[{job.short_path}] \\W\\$ ")
    job = job._replace(
        tag=request.tag,
        run=job.run._replace(folder=folder),  # the run's own holds an order to stop
        folder=folder,
        work=tree.left_by(job),
        program=request.program,
        command=request.command or f"PS1={prompt} HISTFILE= exec bash --norc",  # an rc file could hide the venv
        timeout=seconds,
        secrets=list(secret_values),
        devices=job.devices._replace(must_be_used=False, avoid=[it for it in job.devices.pool if it not in used]),
        allocation=job.allocation and job.allocation._replace(timeout=seconds, nodes=1),
        nodes=min(job.nodes, 1),
        has_terminal=request.has_terminal,
    )
    os.makedirs(job.files)
    secrets.leave(job, secret_values)
    write_text(f"{folder}/{_OWNER}", encode(processes.inspect(os.getpid())).decode())
    write_text(f"{folder}/job.sh", to_script(job))
    return f"{folder}/job.sh"


def remove_folder(script: str) -> None:
    remove(os.path.dirname(script))


def open_shell(script: str, is_allocated: str = "") -> int:
    job = from_script(os.fsencode(read_text(script)))
    if not is_allocated:
        owner = decode(read_text(f"{job.folder}/{_OWNER}").encode())
        threading.Thread(target=_end_with, args=[owner], daemon=True).start()
    if job.allocation and not is_allocated:
        return _in_allocation(job, script)
    processes.become_supervisor_of(job.tag)
    shell = _Shell(job)
    try:
        outcome = shell.open()
    except EndedEarly as early:
        outcome = early.outcome
    except OSError as error:
        outcome = Outcome(Reason.SETUP, note=describe_error(error))
    if outcome.state == Reason.EXIT and outcome.code is not None:
        return outcome.code
    print(f"rigrun: the shell ended with '{outcome.state}'{': ' * bool(outcome.note)}{outcome.note}", file=sys.stderr)
    return _CANNOT_START


def _end_with(owner: processes.Process) -> None:
    """ssh tells a command without a terminal nothing when its caller is killed. The node program leaves then."""
    while owner.is_alive:
        time.sleep(0.25)
    os.kill(os.getpid(), signal.SIGTERM)


def _in_allocation(job: Job, script: str) -> int:
    scheduler, itself = BATCH_SCHEDULERS[job.run.scheduler], [sys.executable, "-IS", "-X", "utf8", job.program]
    words = [*scheduler.attached(job), *itself, "shell", script, "allocated"]
    with subprocess.Popen(words, env=scheduler.environment(job)) as launcher:
        signal.signal(signal.SIGINT, lambda *_: None)
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: scheduler.cancel(job.run, job.tag, 0))
    return launcher.returncode


class _Shell(Attempt):
    def __init__(self, job: Job) -> None:
        status_file = os.open(os.devnull, os.O_WRONLY)
        super().__init__(job, status_file, inherit(job.inherited, job.withheld), secrets.take(job), echoes=True)
        self._is_attached = False

    def open(self) -> Outcome:
        is_left = os.path.isdir(self.job.tree)
        if not is_left:
            print("rigrun: the job's tree is gone, so this is the one that it began with", file=sys.stderr)
        self.job = self.job._replace(inherits_layer=is_left or self.job.inherits_layer)
        has_terminal, self.job = self.job.has_terminal, self.job._replace(has_terminal=False)
        files = (tree.reopen, gathered.name) if is_left else (tree.create, gathered.copy)
        for step in (devices.note_node, inputs.find, container.wake_engine, image.resolve, *files, venv.prepare):
            step(self)
        for step in (ccache.count, ccache.prepare, ports.take, nodes.rendezvous, submissions.track, devices.take):
            step(self)
        if not is_left:
            project.restore(self)
        if not is_left and (failure := project.install(self)):
            return failure
        self.job, self._is_attached = self.job._replace(has_terminal=has_terminal), True
        self.outcome = command.run(self, self.job.command, self.job.timeout)
        ccache.count(self)
        submissions.cancel(self)
        secrets.scrub_tree(self)
        return self.outcome

    def record(self, state: str, code: int | None = None, note: str = "") -> None:
        if state == WAITING and note:
            print(f"rigrun: waiting for {note}", file=sys.stderr)

    def execute(
        self, command: Command, folder: str, timeout: float, silence: float | None = None, *, is_cleanup: bool = False
    ) -> Outcome:
        if not self._is_attached:
            return super().execute(command, folder, timeout, silence, is_cleanup=is_cleanup)
        self.job, self._is_attached = self.job._replace(has_terminal=False), False
        os.chdir(folder)
        signal.signal(signal.SIGINT, lambda *_: None)  # it is for the command
        words = container.fed_by_file(command, f"{self.job.folder}/feed") if command.feed else command.words
        pid = self._children.spawn(words, command.env, {}, in_foreground=True)
        self._children.expect(pid)
        state = self._watch(pid, timeout, timeout * 2, is_cleanup=False)
        self._children.end_all(GRACE, self.pause, command.helpers)
        return Outcome(state, self._children.exit_codes.pop(pid))
