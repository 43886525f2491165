"""The format of `clusters.yaml`, and which cluster a run goes to. docs/clusters.md describes each key."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from rigrun.errors import UserError, suggest
from rigrun.load.convert import Where, convert
from rigrun.load.document import Place, read_document
from rigrun.load.project import CLUSTERS, project_folder
from rigrun.load.suite import JobSpec, Resources
from rigrun.load.values import (
    Accelerator,
    Command,
    Count,
    Destination,
    Duration,
    Environment,
    Name,
    Positive,
    VariablePattern,
)

LOCAL = "local"


class Slurm(Resources, frozen=True, kw_only=True, omit_defaults=True):
    gres: str = "gpu"
    min_devices: Count = 0
    max_queued: Positive = 200
    queue_timeout: Duration = 6 * 3600.0
    grace: Duration = 60.0
    retries: Count = 2


def _mount(text: str) -> str:
    if not re.fullmatch(r"/[^:\n]*:/[^:\n]*(:[\w,+]+)?", text):
        raise ValueError(
            f"'{text}' is not a mount: write /HOST:/CONTAINER or /HOST:/CONTAINER:ro, with no other colon."
        )
    return text


class Containers(Struct, frozen=True, kw_only=True, omit_defaults=True):
    engine: Literal["docker", "podman", "enroot"]
    options: tuple[str, ...] = ()
    run_options: tuple[str, ...] = ()
    mounts: tuple[Annotated[str, _mount], ...] = ()
    images: str | None = None

    def __post_init__(self) -> None:
        if self.images is not None and (self.command or not self.images.startswith("/")):
            raise ValueError("'images' is the full path of a folder, and only for enroot.")
        if self.command and any(
            re.fullmatch(r"-i?[dt][dit]*|--(detach|tty)(=true)?", word) for word in self.run_options
        ):
            raise ValueError("'run_options' cannot detach or ask for a terminal: rigrun must see the container end.")

    @property
    def command(self) -> tuple[str, ...]:
        """Empty for enroot, which Slurm calls."""
        return () if self.engine == "enroot" else (self.engine, *self.options)

    def mounted_from(self, path: str) -> str | None:
        """Where a container's path is on the host, if one of the mounts holds it."""
        sources = {Path(target): source for source, target, *_ in (mount.split(":") for mount in self.mounts)}
        target = next((place for place in (Path(path), *Path(path).parents) if place in sources), None)
        return str(sources[target] / Path(path).relative_to(target)) if target else None


class Cluster(Struct, frozen=True, kw_only=True, omit_defaults=True):
    host: Destination | None = None
    ssh_config: str | None = None
    root: str | None = None
    slurm: Slurm | None = None
    containers: Containers | None = None
    accelerator: Accelerator | None = None
    hardware: str | None = None
    runners: tuple[str, ...] = ()
    dedicated: bool = False
    devices: Count | None = None
    jobs: Positive | None = None
    python: str | None = None
    env: Environment = {}
    pass_env: tuple[VariablePattern, ...] = ()
    setup: Command | None = None
    toolchain: Command | None = None
    upload_coverage: Command | None = None
    deploy: Command | None = None

    @property
    def runs_in_place(self) -> bool:
        """Whether jobs see the launching machine's files, so that nothing need travel."""
        return not (self.host or self.batch)

    @property
    def scheduler(self) -> str:
        """The name of its module in `rigrun.node.schedulers`."""
        return "slurm" if self.slurm else "direct"

    @property
    def batch(self) -> Slurm | None:
        """Its batch scheduler's settings, if it has one."""
        return self.slurm

    def resources_for(self, spec: JobSpec) -> Resources:
        usual, own = self.batch or Resources(), spec.slurm or Resources()
        merged = {key: value or getattr(usual, key) for key, value in asdict(own).items()}
        return replace(Resources(**merged), flags=usual.flags + own.flags)

    def __post_init__(self) -> None:
        if not self.runs_in_place and not self.root:
            raise ValueError("a cluster with a 'host' or with 'slurm' needs a 'root' that all its nodes share.")
        if self.ssh_config and not self.host:
            raise ValueError("'ssh_config' needs a 'host', or the jobs would run on this machine.")
        if self.root and not self.root.isprintable():
            raise ValueError("'root' must be printable.")
        if self.containers and self.containers.engine == "enroot" and not self.slurm:
            raise ValueError("enroot is reached through Slurm's pyxis plugin, so the cluster needs 'slurm'.")


def clusters_file() -> Path:
    return Path(os.environ.get("RIGRUN_CLUSTERS") or project_folder() / CLUSTERS).resolve()


def load_clusters() -> dict[str, Cluster]:
    """Every cluster of the site. `local`, this machine, is always among them."""
    file = clusters_file()
    if not file.exists() and not os.environ.get("RIGRUN_CLUSTERS"):
        return {LOCAL: Cluster()}
    clusters = convert(read_document(file), dict[Name, Cluster], Where(Place(file, 0)))
    return {LOCAL: Cluster()} | {name: _anchored(cluster, file.parent) for name, cluster in clusters.items()}


def _anchored(cluster: Cluster, folder: Path) -> Cluster:
    """Paths of this machine count from the clusters file, or else, for ssh's, from the current folder."""
    if cluster.ssh_config:
        config = Path(cluster.ssh_config).expanduser()
        cluster = replace(cluster, ssh_config=str(folder / config if (folder / config).exists() else config.resolve()))
    if cluster.root and not cluster.host:
        cluster = replace(cluster, root=str((folder / Path(cluster.root).expanduser()).resolve()))
    return cluster


def default_cluster() -> str | None:
    return os.environ.get("RIGRUN_CLUSTER") or None


def find_cluster(name: str, clusters: Mapping[str, Cluster]) -> Cluster:
    if name not in clusters:
        raise UserError(f"there is no cluster '{name}' in {clusters_file()}. {suggest(name, clusters)}")
    return clusters[name]


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "rigrun")
    return Path(os.environ.get("RIGRUN_CACHE") or default).expanduser().resolve()
