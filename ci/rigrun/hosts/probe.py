"""Asks a host what it has: devices, a toolchain, interpreters."""

import itertools
import math
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from rigrun.errors import UserError
from rigrun.hosts.environment import VISIBLE_DEVICES, as_glob
from rigrun.hosts.host import Host
from rigrun.hosts.shell import compose, fragment
from rigrun.plan.job import Venv


class Partition(Struct, frozen=True, kw_only=True):
    name: str
    is_default: bool
    is_up: bool
    seconds: int | None  # the longest that a job may ask for
    gres: tuple[str, ...]  # of its kinds of node, such as gpu:a100:8

    def devices(self, gres: str) -> int:
        """The most that one node has."""
        counts = (entry.rpartition(":")[2] for entry in self.gres if entry.startswith(f"{gres}:"))
        return max((int(count) for count in counts if count.isdigit()), default=0)


def _partitions(rows: list[list[str]]) -> dict[str, Partition]:
    """sinfo prints a row for each kind of node in a partition."""
    found: dict[str, Partition] = {}
    for marked, limit, availability, gres in rows:
        name = marked.removesuffix("*")
        offered = [entry for entry in re.sub(r"\([^)]*\)", "", gres).split(",") if entry]
        clock = re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):(\d+)", limit)
        seconds = clock and sum(int(n) * unit for n, unit in zip(clock.groups("0"), (86400, 3600, 60, 1), strict=True))
        found[name] = Partition(
            name=name,
            is_default=marked != name,
            is_up=availability == "up",
            seconds=seconds,
            gres=tuple(dict.fromkeys([*(found[name].gres if name in found else ()), *offered])),
        )
    return found


class Facts(Struct, frozen=True, kw_only=True):
    root: str
    hostname: str
    system: str
    cpus: int
    free_bytes: int
    partitions: dict[str, Partition]
    toolchain: str
    devices: dict[str, list[str]]  # by kind: each device's name
    silent: dict[str, str]  # by kind: why a device that seems to be there cannot be used
    visible: dict[str, str]  # the caller's *_VISIBLE_DEVICES

    def partition(self, name: str | None) -> Partition | None:
        """Without a name, the default one. Of a list such as `a,b`, the first."""
        if name:
            return self.partitions.get(name.partition(",")[0])
        return next((partition for partition in self.partitions.values() if partition.is_default), None)

    def hardware(self, kind: str | None) -> str:
        """`NVIDIA H100 80GB HBM3` is `h100`."""
        name = self.devices.get(kind or "", ["cpu"])[0].lower()
        model = re.search(r"\b[a-z]+\d+\w*", name)
        return model[0] if model else "-".join(word for word in name.split() if word not in ("nvidia", "amd"))

    def visible_devices(self, kind: str | None, count: int) -> list[str]:
        """Of `count` devices, those that the caller may use, as the vendor's variable spells them."""
        devices = [str(index) for index in range(count)]
        if (inherited := self.visible.get(VISIBLE_DEVICES.get(kind or "", ""))) is not None:
            devices = _listed(inherited)
        if kind == "rocm" and (indexes := self.visible.get("HIP_VISIBLE_DEVICES")) is not None:
            by_index = {str(index): device for index, device in enumerate(devices)}
            devices = [by_index[index] for index in _listed(indexes) if index in by_index]
        return devices[:count]


def _listed(text: str) -> list[str]:
    """Drivers stop reading the list at the first entry that is no device, such as `-1`."""
    entries = (entry.strip() for entry in text.split(","))
    return list(dict.fromkeys(itertools.takewhile(re.compile(r"\d+|(GPU|MIG)-[\w-]+").fullmatch, entries)))


def probe(host: Host) -> Facts:
    cluster = host.cluster
    script = compose(
        "hosts/accelerators.sh",
        "hosts/probe.sh",
        root=host.root,
        kinds=[cluster.accelerator] if cluster.accelerator else list(VISIBLE_DEVICES),
        visible_variables=[*VISIBLE_DEVICES.values(), "HIP_VISIBLE_DEVICES"],
        has_slurm=bool(cluster.slurm),
        passed_on=as_glob(cluster.pass_env),
        setup=cluster.setup,
        toolchain=cluster.toolchain,
    )
    said: dict[str, list[list[str]]] = defaultdict(list)
    for key, *values in host.ask(script):
        said[key].append(values)
    devices: dict[str, list[str]] = {}
    for kind, name in said["device"]:
        devices.setdefault(kind, []).append(name)
    return Facts(
        root=said["root"][0][0],
        hostname=said["host"][0][0],
        system=said["system"][0][0],
        cpus=int(said["cpus"][0][0]),
        free_bytes=math.prod(map(int, said["free"][0])),
        partitions=_partitions(said["partition"]),
        toolchain=said["toolchain"][0][0],
        devices=devices,
        silent={line[0]: line[1] for line in said["silent"]},
        visible={line[0]: line[1] for line in said["visible"]},
    )


def missing(host: Host, *, paths: Sequence[str] = (), tools: Sequence[str] = (), setup: str | None = None) -> set[str]:
    wanted = [*paths, *tools]
    if not wanted:
        return set()
    script = compose("hosts/missing.sh", paths=paths, tools=tools, setup=setup)
    return {wanted[int(line[0])] for line in host.ask(script)}


def fingerprint(host: Host, folders: Sequence[str]) -> str:
    return host.ask(compose("hosts/fingerprint.sh", folders=folders), timeout=None)[0][0]


class Interpreter(NamedTuple):
    path: str
    identity: str


def find_python(host: Host, venv: Venv) -> Interpreter:
    # rigrun's own interpreter is the quickest to find, but vendor packages belong to the one on PATH.
    own = None if venv.vendor or not host.cluster.runs_in_place else getattr(sys, "_base_executable", sys.executable)
    script = compose(
        "hosts/find_python.sh",
        stated=host.cluster.python,
        candidates=filter(None, [own]),
        version=venv.version,
        vendor=venv.vendor,
        describe=fragment("hosts/describe_python.py"),
        setup=host.cluster.setup,
    )
    if found := host.ask(script):
        return Interpreter(*found[-1])
    wanted = f"Python {venv.version or 3}" + (f" with {', '.join(venv.vendor)}" if venv.vendor else "")
    advice = "Put it on PATH" if venv.vendor else f"Install it (`uv python install {venv.version or 3}`)"
    raise UserError(f"cluster '{host.name}' has no {wanted}. {advice}, or give its path as the cluster's 'python'.")
