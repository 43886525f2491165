"""What a vendor's module says about its devices."""

from __future__ import annotations

import itertools
import re
from typing import Callable, Mapping, NamedTuple, Sequence

from rigrun.node import commands
from rigrun.node.errors import NodeError

_DRIVER_SECONDS = 60


class Exposure(NamedTuple):
    """What gives a container its devices."""

    flags: Sequence[str] = ()
    read_only: Sequence[str] = ()
    variables: Mapping[str, str] = {}


class Accelerator(NamedTuple):
    vendor: str  # as it begins its devices' names
    tool: str
    tool_arguments: Sequence[str]
    read_names: Callable[[str], list[str]]  # of its devices, from the tool's output
    pci: str  # a pattern for the vendor and class by which a device shows even when its driver is missing
    variable: str  # chooses a process's devices
    expose: Callable[[str, Sequence[str]], Exposure]  # takes the engine's name and the devices
    toolkit_variables: Sequence[str]  # patterns
    toolkit_files: Sequence[str] = ()  # that change with its version
    compilers: Sequence[str] = ()
    index_variable: str = ""  # chooses again, among those that `variable` leaves
    allocation_variables: Sequence[str] = ()  # more that a scheduler sets
    hiding_flags: Sequence[str] = ()  # deny a container all devices

    def detect(self, env: Mapping[str, str]) -> list[str]:
        """Each device's name. There is at least one, or this raises."""
        done = commands.run([self.tool, *self.tool_arguments], _DRIVER_SECONDS, env)
        if done.status == commands.NOT_FOUND:
            raise NodeError(f"{self.tool} is not on PATH")
        names = [] if done.status else self.read_names(done.text)
        if not names:
            raise NodeError(f"{self.tool} fails or lists no device")
        return names

    def visible(self, env: Mapping[str, str], count: int) -> list[str]:
        """Of `count` devices, those that the caller may use, as the vendor's variable spells them."""
        devices = _listed(env[self.variable]) if self.variable in env else [str(index) for index in range(count)]
        if self.index_variable in env:
            by_index = {str(index): device for index, device in enumerate(devices)}
            devices = [by_index[index] for index in _listed(env[self.index_variable]) if index in by_index]
        return devices[:count]

    def label(self, name: str) -> str:
        """A device's name as a hardware label: its model, if it has one."""
        model = re.search(r"\b[a-z]+\d+\w*", name.lower())
        return model[0] if model else "-".join(word for word in name.lower().split() if word != self.vendor)


def _listed(text: str) -> list[str]:
    """Drivers stop reading the list at the first entry that is neither an index nor a UUID, such as `-1`."""
    entries = (entry.strip() for entry in text.split(","))
    return list(dict.fromkeys(itertools.takewhile(re.compile(r"\d+|(GPU|MIG)-[\w-]+").fullmatch, entries)))


def device_flags(*nodes: str) -> list[str]:
    return [word for node in nodes for word in ("--device", node)]
