"""The format of `clusters.yaml`, and which cluster a run goes to. docs/clusters.md describes each key."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from rigrun.errors import UserError, suggest
from rigrun.load.containers import Containers
from rigrun.load.convert import Where, convert
from rigrun.load.document import Place, read_document
from rigrun.load.project import CLUSTERS, project_folder
from rigrun.load.slurm import CurrentAllocation, Slurm, current_allocation, current_partition, is_on_a_node
from rigrun.load.suite import JobSpec, Resources
from rigrun.load.values import (
    Accelerator,
    Command,
    Count,
    Destination,
    Duration,
    Environment,
    Exclusion,
    Name,
    Positive,
    VariablePattern,
)

LOCAL = "local"
ALLOCATION = "allocation"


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
    exclude: tuple[Exclusion, ...] = ()
    device_timeout: Duration = 900.0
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

    @property
    def inside(self) -> str:
        """The id of the user's allocation, if that is what this cluster stands for."""
        return self.slurm.id if isinstance(self.slurm, CurrentAllocation) else ""

    def resources_for(self, spec: JobSpec) -> Resources:
        usual, own = self.batch or Resources(), spec.slurm or Resources()
        merged = {key: value or getattr(usual, key) for key, value in asdict(own).items()}
        return replace(Resources(**merged), nodes=spec.nodes or merged["nodes"], flags=usual.flags + own.flags)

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
    clusters = {LOCAL: Cluster()}
    if file.exists() or os.environ.get("RIGRUN_CLUSTERS"):
        stated = convert(read_document(file), dict[Name, Cluster], Where(Place(file, 0)))
        clusters |= {name: _anchored(cluster, file.parent) for name, cluster in stated.items()}
    if partition := current_partition():
        clusters[ALLOCATION] = _allocation(partition, clusters)
    return clusters


def _allocation(partition: str, clusters: Mapping[str, Cluster]) -> Cluster:
    """It has the settings of this machine's entry for its partition, or else of `local`."""
    here = [cluster for cluster in clusters.values() if not cluster.host]
    usual = next((it for it in here if it.slurm and it.slurm.partition == partition), next(iter(here), Cluster()))
    slurm, root = current_allocation(usual.slurm or Slurm()), usual.root or str(cache_folder())
    return replace(usual, slurm=slurm, root=root, runners=(), hardware=usual.hardware or partition)


def _anchored(cluster: Cluster, folder: Path) -> Cluster:
    """Paths of this machine count from the clusters file, or else, for ssh's, from the current folder."""
    if cluster.ssh_config:
        config = Path(cluster.ssh_config).expanduser()
        cluster = replace(cluster, ssh_config=str(folder / config if (folder / config).exists() else config.resolve()))
    if cluster.root and not cluster.host:
        cluster = replace(cluster, root=str((folder / Path(cluster.root).expanduser()).resolve()))
    return cluster


def default_cluster() -> str | None:
    return os.environ.get("RIGRUN_CLUSTER") or (ALLOCATION if current_partition() else None)


def ends_with_allocation(name: str, cluster: Cluster) -> bool:
    """Whether what is started there does."""
    return name == ALLOCATION or (is_on_a_node() and not cluster.host)


def find_cluster(name: str, clusters: Mapping[str, Cluster]) -> Cluster:
    if name == ALLOCATION and name not in clusters:
        raise UserError(
            f"the cluster '{name}' is the Slurm allocation that you are in. Run this under salloc or sbatch."
        )
    if name not in clusters:
        raise UserError(f"there is no cluster '{name}' in {clusters_file()}. {suggest(name, clusters)}")
    return clusters[name]


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "rigrun")
    return Path(os.environ.get("RIGRUN_CACHE") or default).expanduser().resolve()
