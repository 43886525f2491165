"""The format of `clusters.yaml`, and which cluster a run goes to. docs/clusters.md describes each key."""

import os
from pathlib import Path

from msgspec import Struct

from rigrun.errors import UserError, suggest
from rigrun.load.convert import Where, convert
from rigrun.load.document import Place, read_document
from rigrun.load.values import Accelerator, Command, Count, Environment, Name, Positive, VariablePattern

LOCAL = "local"


class Cluster(Struct, frozen=True, kw_only=True, omit_defaults=True):
    root: str | None = None
    accelerator: Accelerator | None = None
    hardware: str | None = None
    devices: Count | None = None
    jobs: Positive | None = None
    python: str | None = None
    env: Environment = {}
    pass_env: tuple[VariablePattern, ...] = ()
    setup: Command | None = None
    toolchain: Command | None = None


def clusters_file() -> Path:
    return Path(os.environ.get("RIGRUN_CLUSTERS") or "ci/clusters.yaml").resolve()


def load_clusters() -> dict[str, Cluster]:
    """Every cluster of the site. `local`, this machine, is always among them."""
    file = clusters_file()
    if not file.exists() and not os.environ.get("RIGRUN_CLUSTERS"):
        return {LOCAL: Cluster()}
    return {LOCAL: Cluster()} | convert(read_document(file), dict[Name, Cluster], Where(Place(file, 0)))


def find_cluster(name: str, clusters: dict[str, Cluster]) -> Cluster:
    if name not in clusters:
        raise UserError(f"there is no cluster '{name}' in {clusters_file()}. {suggest(name, clusters)}")
    return clusters[name]


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "rigrun")
    return Path(os.environ.get("RIGRUN_CACHE") or default).expanduser().resolve()
