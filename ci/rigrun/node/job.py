"""All that the node is told about one attempt. Paths are the cluster's, and secrets are only named."""

from __future__ import annotations

import json
import shlex
from typing import Mapping, NamedTuple, Sequence

from rigrun.node.allocation import Allocation
from rigrun.node.containers.container import Container
from rigrun.node.messages import decode, to_plain

_HEADER = """#!/bin/bash
# Run by hand, this makes a new folder for its log and files. The job itself is the JSON below.
for python in {pythons}; do
  command -v "$python" >/dev/null && exec "$python" -IS -X utf8 {program} {command} "$0" "$@"
done
echo "rigrun: $HOSTNAME has no Python. Give the cluster a 'python' that all its nodes have." >&2
exit 127
"""


class Run(NamedTuple):
    """A run's place on a cluster. It follows from the run's id and the cluster's entry."""

    folder: str
    tag: str  # the start of its attempts' tags
    scheduler: str
    engine: Sequence[str] = ()  # the command of its container engine


class Devices(NamedTuple):
    needed: int = 0
    kind: str | None = None
    pool: Sequence[str] = ()  # that rigrun hands out
    locked: int = 0  # an exclusive job locks more than it sees
    are_allocated: bool = False  # by the scheduler
    are_real: bool = False  # so the driver must answer
    are_watched: bool = False  # through the vendor's tool, if it is there
    must_be_used: bool = False
    share: float = 1  # of its one device
    avoid: Sequence[str] = ()  # as far as others are left, the worst first; under a scheduler, as NODE:DEVICE
    excluded: Sequence[str] = ()  # as NODE:DEVICE, where a scheduler chooses
    has_spares: bool = False  # its scheduler may give it more than it needs, to choose from
    timeout: float = 0  # for devices that are busy or faulty
    scope: str = ""  # ends the names of its locks, where the pool is one allocation's
    numbers: Mapping[str, str] = {}  # of that pool, as its node counts them


class Service(NamedTuple):
    run: str
    ready: str
    timeout: int


class VenvBuild(NamedTuple):
    python: str
    requirements: str
    vendor: Sequence[str]
    own_python: str  # the runner's, with its uv, if it is on the cluster
    uv: str
    uv_version: str


class Project(NamedTuple):
    """What a job installs from its own copy of the source `project`."""

    folders: Sequence[str]  # to install as editable
    paths: Sequence[str]  # to import from, where there is nothing to install
    wanted: Sequence[str]  # what the venv must have
    extras: Sequence[str]
    unchecked: Sequence[str]  # packages whose requirements are overridden
    key: str  # of all in the source that the install can depend on; empty if that is unknown
    is_in_tree: bool = True  # or else in $SOURCE_PROJECT
    keeps_bytecode: bool = False


class Coverage(NamedTuple):
    parent_work: str | None
    is_gathered: bool
    setup: str
    gcovr_options: Sequence[str]


class Input(NamedTuple):
    """A sealed folder of another job."""

    job: str
    variable: str  # empty for one that is reached only through a path that another holds
    folder: str


class Given(NamedTuple):
    """What a job takes from its host."""

    paths: Sequence[str] = ()
    tools: Sequence[str] = ()
    search_path: str = ""  # if the job states its own
    variables: Sequence[str] = ()  # patterns
    withheld: Sequence[str] = ()


class Cache(NamedTuple):
    """What names a job's cache entry. What it is given, and its image, are looked at where it runs."""

    builds: str  # the folder of all entries
    key: str
    given: Given


class Ccache(NamedTuple):
    folder: str
    is_read_only: bool


class Turns(NamedTuple):
    """What a job is compared with, and the limits of that."""

    baseline: Job
    pairs: int
    seconds: float  # with the job's own run


class Job(NamedTuple):
    name: str
    tag: str
    run: Run
    folder: str  # for its log, status and files
    work: str  # holds its tree; a cached job moves to its cache entry
    program: str  # the zipapp
    pythons: Sequence[str]
    locks: str
    command: str
    timeout: float
    silence: float | None = None
    site_setup: str = ""
    env: Mapping[str, str] = {}
    inherited: Sequence[str] = ()  # patterns
    withheld: Sequence[str] = ()  # the run's secrets, whatever pattern they fit
    secrets: Sequence[str] = ()
    origin: str | None = None  # the tree that it starts in a copy of
    parent: str | None = None  # the work folder of that tree, if a job made it
    inherits_layer: bool = False
    copies: Mapping[str, str] = {}  # by variable, the other trees that it gets a copy of
    inputs: Sequence[Input] = ()
    gathered: Mapping[str, str] = {}  # by VARIABLE or VARIABLE/instance, the files that it gets a copy of, if any
    has_results: bool = False
    short_path: str = ""  # its name as a path
    cache: Cache | None = None
    ccache: Ccache | None = None
    keeps_tree: bool = False
    venv: str | None = None  # the cache entry
    hidden_venvs: Sequence[str] = ()
    builds: VenvBuild | None = None
    project: Project | None = None
    ports: Sequence[str] = ()
    devices: Devices = Devices()
    container: Container | None = None
    service: Service | None = None
    coverage: Coverage | None = None
    pytest: str = ""  # the plug-in's settings, as JSON
    cleanup: str | None = None
    logs: Sequence[str] = ()
    turns: Turns | None = None
    allocation: Allocation | None = None
    nodes: int = 0  # that its command runs on, with a rendezvous
    shared_files: str = ""  # for one of those: the whole job's $JOB_DIR
    has_terminal: bool = False  # as a shell in its tree may
    is_on_login: bool = False  # of a cluster with a batch scheduler

    @property
    def tree(self) -> str:
        return f"{self.work}/tree"

    @property
    def files(self) -> str:
        return self.shared_files or f"{self.folder}/files"

    @property
    def has_ranks(self) -> bool:
        """They run its commands, and watch its devices."""
        return self.nodes > 1 and not self.shared_files


def to_script(job: Job, command: str = "supervise") -> str:
    """A job.sh that hands itself to that command of the node program."""
    fields = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in to_plain(job).items())
    header = _HEADER.format(pythons=shlex.join(job.pythons), program=shlex.quote(job.program), command=command)
    return header + "{\n" + ",\n".join(fields) + "\n}\n"


def from_script(script: bytes) -> Job:
    job: Job = decode(b"{" + script.rpartition(b"\n{\n")[2])
    return job
