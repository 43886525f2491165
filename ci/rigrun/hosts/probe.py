"""Asks a host what it has: devices, a toolchain, interpreters."""

import itertools
import re
import sys
from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct

from rigrun.errors import UserError
from rigrun.hosts.environment import VISIBLE_DEVICES, as_glob
from rigrun.hosts.host import Host
from rigrun.hosts.shell import compose, fragment
from rigrun.plan.job import Venv


class Facts(Struct, frozen=True, kw_only=True):
    root: str
    hostname: str
    system: str
    cpus: int
    toolchain: str
    devices: dict[str, list[str]]  # by kind: each device's name
    silent: dict[str, str]  # by kind: why a device that seems to be there cannot be used
    visible: dict[str, str]  # the caller's *_VISIBLE_DEVICES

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
        toolchain=said["toolchain"][0][0],
        devices=devices,
        silent={line[0]: line[1] for line in said["silent"]},
        visible={line[0]: line[1] for line in said["visible"]},
    )


class Interpreter(NamedTuple):
    path: str
    identity: str


def find_python(host: Host, venv: Venv) -> Interpreter:
    # rigrun's own interpreter is the quickest to find, but vendor packages belong to the one on PATH.
    own = None if venv.vendor else getattr(sys, "_base_executable", sys.executable)
    script = compose(
        "hosts/find_python.sh",
        candidates=filter(None, [host.cluster.python, own]),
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
