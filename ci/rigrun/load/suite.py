"""The format of `suite.yaml`. docs/suites.md describes each key."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from rigrun.load.ci import CI
from rigrun.load.containers import Engine, RunOptions
from rigrun.load.values import (
    AcceleratorOrAny,
    Command,
    Commit,
    Count,
    Devices,
    Duration,
    Environment,
    Explanation,
    FilePattern,
    Image,
    InnerPath,
    Name,
    Number,
    Percent,
    Positive,
    PythonVersion,
    Shards,
    Value,
    Variable,
)
from rigrun.results import Layout

DEFAULT_TIMEOUT = 6 * 3600.0
NO_VENV = "none"
PROJECT = "project"  # the source that `.` stands for
ReaderEntry = str | dict[str, Any]  # a name or a path, alone or under `name` among its options


class PinnedBy(Struct, frozen=True, kw_only=True):
    """Where another source states a commit."""

    source: str
    file: InnerPath
    after: str  # the text that precedes it


class Source(Struct, frozen=True, kw_only=True):
    url: str = ""
    path: Path | None = None
    like: str | None = None
    commit: Commit | None = None
    branch: str | None = None
    pinned_by: PinnedBy | None = None
    working_tree: bool = False
    submodules: bool = False
    tags: bool = False
    recursive: bool = True
    replace: dict[InnerPath, str] = {}
    prepare: Command | None = None
    only: tuple[InnerPath, ...] = ()

    def __post_init__(self) -> None:
        if sum(map(bool, (self.url, self.path, self.like))) != 1:
            raise ValueError("give one of 'url' (a repository), 'path' (a plain folder) and 'like' (another source).")
        if not self.url and (self.commit or self.branch or self.pinned_by):
            raise ValueError("'commit', 'branch' and 'pinned_by' go with a 'url'.")
        is_pinned = self.commit or self.branch or self.pinned_by
        if self.working_tree and (is_pinned or not self.url or re.match(r"[^/]+:", self.url)):
            raise ValueError("'working_tree' goes with a 'url' that is a local path, in place of a 'commit'.")
        if (self.commit and self.branch) or (self.url and not (is_pinned or self.working_tree)):
            raise ValueError("give either a 'commit' (40 hex digits) or a 'branch' to follow.")


class Python(Struct, frozen=True, kw_only=True):
    version: PythonVersion | None = None
    requirements: Path | None = None
    project: InnerPath | None = None  # its folder in the source `project`
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    vendor: tuple[str, ...] = ()
    source: str | None = None
    uses: tuple[str, ...] = ()
    setup: Command | None = None
    ccache: bool = False
    env: Environment = {}
    timeout: Duration | None = None

    def __post_init__(self) -> None:
        if not self.project and (self.extras or self.groups or self.packages):
            raise ValueError("'extras', 'groups' and 'packages' go with a 'project', such as 'project: .'.")


class Service(Struct, frozen=True, kw_only=True):
    run: Command
    ready: Command
    timeout: Duration = 600.0


class Metric(Struct, frozen=True, kw_only=True, omit_defaults=True):
    better: Literal["higher", "lower"] | None = None
    min: Number | None = None
    max: Number | None = None

    def __post_init__(self) -> None:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("'min' is above 'max', so no value could pass.")


class Resources(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is asked of Slurm. A job's values replace its cluster's, and its flags follow the cluster's."""

    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    nodes: Positive | None = None
    cpus: Positive | None = None
    memory: str | None = None
    flags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for flag in self.flags:
            if re.match(r"--arr|-a|--wrap", flag):
                raise ValueError(f"'{flag}' would run something else than this one job. For an array, use 'matrix'.")


class Coverage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    source: str = ""
    include: tuple[InnerPath, ...] = ()
    exclude: tuple[InnerPath, ...] = ()
    min_total: Percent = 0.0
    min_changed: Percent = 0.0
    min_total_env: Variable | None = None
    min_changed_env: Variable | None = None
    whole_file: bool = False
    setup: Command | None = None
    gcovr: tuple[Value, ...] = ()
    upload: tuple[str, ...] = ()


class Pytest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    shards: Shards = 1
    test_timeout: Duration | None = None


class JobSpec(Struct, frozen=True, kw_only=True, omit_defaults=True):
    run: Command
    source: str | None = None
    parent: str | None = field(default=None, name="from")
    needs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    venv: str | None = None
    env: Environment = {}
    secrets: tuple[Variable, ...] = ()
    matrix: dict[Variable, tuple[Value | Environment, ...]] | tuple[Environment, ...] | None = None
    runner: Name | None = None
    devices: Devices = 0
    nodes: Positive | None = None
    may_idle: bool = False
    exclusive: bool = False
    dedicated: bool = False
    slurm: Resources | None = None
    login: bool = False
    image: Image | None = None
    workdir: str | None = None
    run_options: tuple[RunOptions, ...] | dict[Engine, tuple[RunOptions, ...]] = ()
    paths: tuple[Variable, ...] = ()
    tools: tuple[str, ...] = ()
    ports: tuple[Variable, ...] = ()
    timeout: Duration | None = None
    silence: Duration | None = None
    retries: Count = 0
    cache: bool = False
    ccache: bool = False
    service: Service | None = None
    cleanup: Command | None = None
    pytest: bool | Pytest = False
    junit: tuple[FilePattern, ...] = ()
    test_runner: bool = False
    logs: tuple[FilePattern, ...] = ()
    reader: ReaderEntry | tuple[ReaderEntry, ...] | None = None
    reader_timeout: Duration | None = None
    metrics: dict[str, Metric] = {}
    coverage: bool = False
    skip: Explanation | None = None

    def __post_init__(self) -> None:
        if self.source and self.parent:
            raise ValueError("a job starts in one tree: give 'source' or 'from'. 'uses' reaches other sources.")
        if self.cache and (self.has_results or self.coverage):
            raise ValueError("results of tests and benchmarks are never cached: move the build to a job of its own.")
        if self.cache and self.after:
            raise ValueError("what a job makes of others' failures is never cached, so it takes 'cache' or 'after'.")
        if both := {*self.needs, self.parent}.intersection(self.after):
            raise ValueError(f"'{min(map(str, both))}' is in 'after', so it cannot also be needed to pass.")
        self._check_placement()
        self._check_reading()

    def _check_placement(self) -> None:
        if self.nodes and self.slurm and self.slurm.nodes:
            raise ValueError("give either 'nodes', to run on each, or the 'nodes' of 'slurm', to call srun yourself.")
        if (self.nodes or 1) > 1 and (self.login or self.cache or self.ccache or self.pytest):
            raise ValueError("a job on each of several 'nodes' takes none of 'login', 'cache', 'ccache' and 'pytest'.")
        if self.login and (self.devices or self.slurm):
            raise ValueError("a job on the login node has no allocation, so it takes neither 'devices' nor 'slurm'.")
        if self.exclusive and 0 < self.devices < 1:
            raise ValueError("an 'exclusive' job shares nothing, so it takes whole 'devices'.")
        if self.runner and self.coverage:
            raise ValueError("coverage is gated on one cluster, so a job with 'coverage' takes no 'runner'.")
        if self.workdir and not ((self.image or self.matrix) and self.workdir.startswith("/")):
            raise ValueError("'workdir' is the absolute path of the job's tree inside its 'image'.")
        if self.run_options and not (self.image or self.matrix):
            raise ValueError("'run_options' are for the container of its 'image'.")

    def _check_reading(self) -> None:
        if self.metrics and not self.reader:
            raise ValueError("'metrics' needs a 'reader' to find them, such as 'reader: json'.")
        if not all(isinstance(entry.get("name"), str) for entry in self.readers):
            raise ValueError("a reader with options needs a 'name', as in {name: maxtext, steps: 50}.")

    @property
    def follows(self) -> list[str]:
        """The jobs that must end before it starts."""
        return [*self.needs, *self.after, *filter(None, [self.parent])]

    @property
    def has_results(self) -> bool:
        return bool(self.pytest or self.junit or self.reader)

    @property
    def pytest_settings(self) -> Pytest:
        return self.pytest if isinstance(self.pytest, Pytest) else Pytest()

    @property
    def whole_devices(self) -> int:
        """How many it sees."""
        return math.ceil(self.devices)

    @property
    def directions(self) -> dict[str, Literal["higher", "lower"]]:
        """Which way is better, for each gated metric."""
        return {name: metric.better for name, metric in self.metrics.items() if metric.better}

    @property
    def readers(self) -> tuple[dict[str, Any], ...]:
        if self.reader in (None, ""):
            return ()
        entries = self.reader if isinstance(self.reader, tuple) else [self.reader]
        return tuple(entry if isinstance(entry, dict) else {"name": entry} for entry in entries)

    @property
    def placement(self) -> "JobSpec":
        """A job that does nothing, with this one's time limit, scheduler settings and image."""
        container: dict[str, Any] = {"image": self.image, "workdir": self.workdir, "run_options": self.run_options}
        return JobSpec(run="", timeout=self.timeout, slurm=self.slurm, **container)

    @property
    def image_import(self) -> "JobSpec":
        """Of a job that only imports this one's image, on one node of its partition. Flags may ask for devices."""
        slurm = self.slurm and replace(self.slurm, nodes=None, flags=())
        return JobSpec(run="true", slurm=slurm, image=self.image, runner=self.runner)

    @property
    def commands(self) -> list[str]:
        service = (self.service.run, self.service.ready) if self.service else ()
        return [command for command in (self.run, self.cleanup, *service) if command]


class SuiteSpec(Struct, frozen=True, kw_only=True):
    description: str = ""
    accelerator: AcceleratorOrAny | None = None
    sources: dict[Name, Source] = {}
    python: Python | None = None
    venvs: dict[Name, Python] = {}
    env: Environment = {}
    jobs: dict[Name, JobSpec] = {}
    coverage: Coverage | None = None
    files: Path | None = None
    code: Path | None = None
    publish: Layout | None = None
    notify: Command | None = None
    ci: CI | None = None

    def python_of(self, venv: str | None) -> Python | None:
        return self.venvs.get(venv or "", self.python)

    def with_parts(self, names: Iterable[str | None]) -> set[str]:
        """These sources, and those whose commits decide what is in them."""
        named = {name for name in names if name}
        return named.union(*(self.with_parts([self.sources[it].like, *self.sources_behind(it)]) for it in named))

    def sources_behind(self, name: str) -> list[str]:
        """Those that must be staged before this one."""
        source = self.sources[name]
        pinned_by = self.sources[source.like or name].pinned_by
        return [*source.replace.values(), *([pinned_by.source] if pinned_by else [])]


class Suite(Struct, frozen=True, kw_only=True):
    """A suite as loaded: its file's content, and what that content points to."""

    name: str
    rehearsal: bool
    file: Path
    spec: SuiteSpec
    files: Path
    code: Path | None
    extended: tuple[Path, ...] = ()  # the other files that state a part of it
    requirements: dict[Path, str]
    wanted: dict[Path, list[str]] = {}  # by lock, for venvs with `vendor`
