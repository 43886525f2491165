"""What a vendor's module says about its devices."""

from __future__ import annotations

import glob
import itertools
import os
import re
import shutil
import time
from typing import Callable, Iterable, Mapping, NamedTuple, Sequence

from rigrun.node import commands
from rigrun.node.accelerators.state import NEEDS_RESET, NO_ANSWER, State
from rigrun.node.errors import NodeError
from rigrun.node.files import read_text

_DRIVER_SECONDS = 60
_SAMPLE_SECONDS = 20
Ask = Callable[[Sequence[str]], commands.Completed]  # runs a tool


class ToolHangsError(NodeError):
    pass


class Exposure(NamedTuple):
    """What gives a container its devices."""

    flags: Sequence[str] = ()
    read_only: Sequence[str] = ()
    variables: Mapping[str, str] = {}


class Device(NamedTuple):
    id: str  # as the vendor's variable spells it
    label: str = ""  # its kind of hardware
    aliases: Sequence[str] = ()  # more ways to choose it, or the GPU that it is part of

    @property
    def uuid(self) -> str:
        """Of its GPU, if that is known."""
        return next((name for name in (self.id, *self.aliases) if name.startswith("GPU-")), "")


class Tool(NamedTuple):
    command: Sequence[str]
    read: Callable[[str], list[Device]]  # takes its output
    sample: Callable[[Ask, Sequence[Device]], Mapping[str, State]] | None = None  # by device's id
    lost: str = ""  # a pattern for its complaint about one device, which leaves the rest of its output good


class Accelerator(NamedTuple):
    tools: Sequence[Tool]  # the first that lists a device counts
    pci: str  # a pattern for the vendor and class by which a device shows even when its driver is missing
    variable: str  # chooses a process's devices
    expose: Callable[[str, Sequence[str]], Exposure]  # takes the engine's name and the devices
    toolkit_variables: Sequence[str]  # patterns
    former_labels: Sequence[tuple[str, str]]  # a pattern of labels, and the template of what history may call them
    toolkit_files: Sequence[str] = ()  # that change with its version
    compilers: Sequence[str] = ()
    none: str = ""  # the value of `variable` that leaves no device
    index_variable: str = ""  # chooses again, among those that `variable` leaves
    allocation_variables: Sequence[str] = ()  # that a scheduler may set beside `variable`, or in its place
    order_variables: Mapping[str, str] = {}  # make the driver number devices as the tool does
    hiding_flags: Sequence[str] = ()  # deny a container all devices
    device_files: Sequence[str] = ()  # patterns; a process that uses a device has one of them open

    def is_present(self, env: Mapping[str, str]) -> bool:
        """Whether this host seems to have such devices, working or not."""
        if self._installed_tools(env):
            return True
        cards = glob.glob("/sys/bus/pci/devices/*")
        bus = (" ".join(read_text(f"{card}/{part}").strip() for part in ("vendor", "class")) for card in cards)
        return bool(self.pci) and any(re.match(self.pci, card) for card in bus)

    def detect(self, env: Mapping[str, str], seconds: float = _DRIVER_SECONDS) -> list[Device]:
        """There is at least one, or this raises."""
        installed = self._installed_tools(env)
        for tool in installed:
            done = commands.run(tool.command, seconds, self.unmasked(env))
            said = f"{done.text}\n{os.fsdecode(done.errors)}"
            has_lost = tool.lost and re.search(tool.lost, said)
            if devices := tool.read(said if has_lost else "" if done.status else done.text):
                return devices
            if done.status == commands.TIMED_OUT:  # the next would ask the same driver
                raise ToolHangsError(f"{tool.command[0]}: {done.complaint}")
        names = " or ".join(tool.command[0] for tool in installed or self.tools)
        raise NodeError(f"{names} {'fails or lists no device' if installed else 'is not on PATH'}")

    def sample(self, env: Mapping[str, str], devices: Sequence[Device]) -> Mapping[str, State]:
        """Of all that `detect` found. Raises if a tool hangs before it has told anything."""
        answered: list[float] = []  # in so many seconds

        def ask(command: Sequence[str]) -> commands.Completed:
            began, limit = time.monotonic(), 2 * max(answered) + 2 if answered else _SAMPLE_SECONDS
            done = commands.run(command, limit, self.unmasked(env))
            if done.status == commands.TIMED_OUT and not answered:
                raise ToolHangsError(f"{command[0]}: {done.complaint}")
            if not done.status:
                answered.append(time.monotonic() - began)
            return done

        answers = (tool.sample(ask, devices) for tool in self._installed_tools(env) if tool.sample)
        return next(filter(None, answers), {})

    def unmasked(self, env: Mapping[str, str]) -> dict[str, str]:
        """A tool that is built on the vendor's runtime would count only the chosen devices, and from 0."""
        return {name: value for name, value in env.items() if name not in (self.variable, self.index_variable)}

    def _installed_tools(self, env: Mapping[str, str]) -> list[Tool]:
        return [tool for tool in self.tools if shutil.which(tool.command[0], path=env.get("PATH", os.defpath))]

    def visible(self, env: Mapping[str, str], present: Sequence[Device], count: int) -> list[Device]:
        """Those that the caller may use, and at most `count`. Each has one id, so that all runs take the same lock."""
        devices = list(present) or [Device(str(index)) for index in range(count)]
        if self.variable in env and (env[self.variable] or not self.none):
            named = (_find(entry, present) for entry in _listed(env[self.variable]))
            devices = list({device.id: device for some in named for device in some}.values())
        if self.index_variable in env:
            by_index = {str(index): device for index, device in enumerate(devices)}
            devices = [by_index[index] for index in _listed(env[self.index_variable]) if index in by_index]
        return devices[:count]

    def allocated(self, env: Mapping[str, str]) -> list[str]:
        """The devices that a scheduler has chosen."""
        listed = next(filter(None, map(env.get, [self.variable, *self.allocation_variables])), "")
        return listed.split(",") if listed else []

    def variables_for(
        self, devices: Sequence[str], present: Sequence[Device] = (), states: Mapping[str, State] | None = None
    ) -> dict[str, str]:
        """What gives a process these devices and no others."""
        # A runtime does not count a device that it cannot open, so the indexes after it would mean others.
        if any(state.fault in (NO_ANSWER, NEEDS_RESET) for state in (states or {}).values()):
            uuids = {device.id: device.uuid for device in present if device.id.isdigit()}
            devices = [uuids.get(device) or device for device in devices]
        variables = {self.variable: ",".join(devices), **self.order_variables}
        if self.index_variable:  # it changes nothing for the driver, but Ray refuses to start without it
            variables[self.index_variable] = ",".join(map(str, range(len(devices))))
        return variables


def _find(entry: str, present: Sequence[Device]) -> list[Device]:
    return [device for device in present if entry in (device.id, *device.aliases)] or [Device(entry)]


def numbered(labels: Iterable[str]) -> list[Device]:
    return [Device(str(index), label) for index, label in enumerate(labels)]


def plain_label(name: str, vendor: str) -> str:
    """A device's model, if its name has one, or else the name without its vendor."""
    model = re.search(r"\b[a-z]+\d+\w*", name.lower())
    return model[0] if model else "-".join(word for word in name.lower().split() if word != vendor)


def _listed(text: str) -> list[str]:
    """Drivers stop reading the list at the first entry that is neither an index nor a UUID, such as `-1`."""
    entries = (entry.strip() for entry in text.split(","))
    return list(dict.fromkeys(itertools.takewhile(re.compile(r"\d+|(GPU|MIG)-[\w-]+").fullmatch, entries)))


def device_flags(*nodes: str) -> list[str]:
    return [word for node in nodes for word in ("--device", node)]
