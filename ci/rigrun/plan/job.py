"""One job of a plan: a declared job with its matrix values, needs and environment worked out."""

import functools
import hashlib
import re
from collections import Counter
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from rigrun.load.suite import DEFAULT_TIMEOUT, Coverage, JobSpec
from rigrun.node.job import Project
from rigrun.node.schedule import Demand

BASELINE_LABEL = "[@baseline]"
MOST_PAIRS = 20
_IMPORT_TIMEOUT = 2 * 3600.0
_TIMEOUTS_IN_COMPARISON = 10


class Venv(Struct, frozen=True, kw_only=True):
    version: str | None
    requirements: str
    vendor: tuple[str, ...]


class Measuring(Struct, frozen=True):
    """A suite's coverage settings, and how many of its jobs bring data back when all are selected."""

    settings: Coverage
    jobs: int


class Shard(Struct, frozen=True):
    of: str  # the name of the whole job
    number: int  # from 1
    count: int


class Baseline(Struct, frozen=True):
    """The version of a job that `--against` compares it with."""

    job: "Job"
    metrics_in_run: int  # that are compared, in all its jobs


class Job(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str  # suite/name; `needs`, `parent` and `venv` hold ids
    suite: str
    name: str
    spec: JobSpec
    cluster: str
    rehearsal: bool = False
    matrix: dict[str, str] = {}
    env: dict[str, str] = {}
    needs: tuple[str, ...] = ()  # everything it waits for, `parent` and `venv` included
    after: tuple[str, ...] = ()  # the needs that need not pass
    parent: str | None = None
    venv: str | None = None
    builds: Venv | None = None  # set for the job that makes a venv
    project: Project | None = None
    image_import: str | None = None  # the need that imports its image
    imports_image: bool = False
    skip: str | None = None
    measuring: Measuring | None = None
    baseline: Baseline | None = None  # `needs` then holds the needs of that too
    is_baseline: bool = False
    shard: Shard | None = None
    pytest_arguments: tuple[str, ...] = ()
    only_tests: tuple[str, ...] = ()  # node ids

    @property
    def whole_name(self) -> str:
        """History, `--only` and `--last-failed` know a job by this, however many shards it has."""
        return self.shard.of if self.shard else self.name

    @property
    def has_chosen_tests(self) -> bool:
        return bool(self.pytest_arguments or self.only_tests)

    @property
    def declared_name(self) -> str:
        return self.name.partition("[")[0]

    @property
    def is_setup(self) -> bool:
        """rigrun adds it for other jobs' sake, so its pass proves nothing."""
        return self.imports_image or self.is_baseline or self.builds is not None

    @property
    def timeout(self) -> float:
        return self.spec.timeout or (_IMPORT_TIMEOUT if self.imports_image else DEFAULT_TIMEOUT)

    @property
    def demand(self) -> Demand:
        return Demand(self.cluster, self.needs, devices_held(self), self.spec.exclusive, self.spec.timeout, self.after)

    @property
    def total_timeout(self) -> float:
        """Of an attempt, with its turns."""
        return self.timeout * (_TIMEOUTS_IN_COMPARISON if self.baseline else 1)

    def as_keyed(self, need: str) -> str:
        """A baseline's build has the key of an ordinary one at that commit, so each can reuse the other."""
        return need.removesuffix(BASELINE_LABEL) if self.is_baseline else need

    @property
    def folder(self) -> str:
        """A relative path that is this job's alone, and that scripts which do not quote it cannot trip on."""
        return f"{_folder_name(self.suite)}/{_folder_name(self.name)}"


@functools.lru_cache
def _folder_name(name: str) -> str:
    declared, _, labels = name.partition("[")
    parts = [declared, *(labels[:-1].split(",") if labels else ())]
    plain = "+".join(re.sub(r"[^\w.-]|^[.-]", "_", part, flags=re.ASCII) for part in parts)[:120]
    return plain if plain == "+".join(parts) else f"{plain}-{digest(parts)[:8]}"


def devices_held(job: Job) -> float:
    """A job that measures something never shares."""
    return job.spec.whole_devices if job.spec.metrics else job.spec.devices


def given_needs(job: Job, jobs: Mapping[str, Job]) -> list[Job]:
    """Those whose trees and files it gets. They must pass, on its cluster, and not be several instances of a matrix."""
    others = {job.image_import, *job.after}
    needs = [jobs[need] for need in job.needs if jobs[need].cluster == job.cluster and need not in others]
    instances = Counter((need.declared_name, need.is_baseline) for need in needs)
    return [need for need in needs if instances[need.declared_name, need.is_baseline] == 1]


def gathered_needs(job: Job, jobs: Mapping[str, Job]) -> list[Job]:
    """Its other needs, if it names their files. It gets a copy of those."""
    if not (named := set(re.findall(r"\bFILES_\w+", "\n".join(job.spec.commands)))):
        return []
    given = {need.id for need in given_needs(job, jobs)}
    others = (jobs[need] for need in job.needs if need not in given)
    return [need for need in others if path_variable("FILES", need.declared_name) in named]


def path_variable(prefix: str, name: str) -> str:
    """The variable that holds the path of a source, or of a need's tree or files."""
    return f"{prefix}_{re.sub('[^A-Z0-9]', '_', name.upper())}"


def digest(value: object) -> str:
    """A name for a value's content."""
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:20]
