"""Watches a job's devices while its command runs."""

from __future__ import annotations

import contextlib
import json
import threading
import time

from rigrun.node.accelerators.state import NO_ANSWER, State
from rigrun.node.attempt import Attempt
from rigrun.node.devices.contact import Contact
from rigrun.node.devices.sampler import Sampler, Snapshot
from rigrun.node.devices.strangers import Strangers
from rigrun.node.devices.usage import Totals, summarize
from rigrun.node.files import remove, replace_text

_CORE_SHARE = 0.01  # that sampling may take
_URGENT_CORE_SHARE = 0.2  # while it must show whether a job touches its devices at all
_SHORTEST_PAUSE, _SHORTEST_URGENT_PAUSE = 1.0, 0.25


class Monitor:
    def __init__(self, attempt: Attempt, sampler: Sampler) -> None:
        job = attempt.job
        self.faults: dict[str, str] = {}
        self.stranger = self.heat = ""
        self._attempt, self.sampler, self._last = attempt, sampler, sampler.latest()
        self._listed = self._last.devices
        self._began = time.time()
        self._totals, self._strangers = Totals(), Strangers(job.tag)
        self._contact = Contact(self._states(), () if job.container else sampler.vendor.device_files, self._began)
        self._contact.is_possible = not job.devices.must_be_used
        self._has_said_hang = bool(self._last.hang)
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _states(self) -> list[State]:
        return list(self.states_in(self._last).values())

    def states_in(self, snapshot: Snapshot) -> dict[str, State]:
        """Of the job's devices. A tool may renumber the rest once one has gone, and then only a UUID tells."""
        states, devices = snapshot.states, self._attempt.devices
        if not states or all(it.id in states for it in self._listed):
            return {device: states.get(device, State()) for device in devices}
        uuids = {it.id: it.uuid for it in self._listed if it.uuid and it.id.isdigit()}
        return {it: states.get(uuids[it], State(fault=NO_ANSWER)) if it in uuids else State() for it in devices}

    def _run(self) -> None:
        pause = 0.0
        while not self._is_over.wait(
            max(self._last.began + pause - time.time(), 0.5) if self._contact.is_possible else 0.1
        ):
            self._contact.look_at_processes(time.time())
            if self._contact.needs_samples:
                pause = max(self._last.cost / _URGENT_CORE_SHARE, _SHORTEST_URGENT_PAUSE)
            else:  # a short job gets a few samples too
                pause = min(self._last.cost / _CORE_SHARE, (time.time() - self._began) / 2)
                pause = max(pause, _SHORTEST_PAUSE)
            self._take(self.sampler.latest(time.time() - pause))

    def _take(self, snapshot: Snapshot) -> None:
        if snapshot.hang and not self._has_said_hang:
            self._has_said_hang = True
            self._attempt.evidence = self._attempt.evidence._replace(unsampled=snapshot.hang)
        if snapshot.began <= max(self._last.began, self._began) or not snapshot.states:
            return
        self._last = snapshot
        states = self._states()
        self._totals.add(snapshot.began - self._began, states)
        self._contact.add(snapshot.began, states)
        for device, state in zip(self._attempt.devices, states):
            if state.fault:
                self.faults[device] = state.fault
            if state.is_throttled:
                self.heat = f"device {device} was throttled by heat"
        if self._attempt.job.devices.share == 1 and not self.stranger:
            stranger = self._strangers.find([client for state in states for client in state.clients or ()])
            self.stranger = f"{stranger.describe()} was on its device too" if stranger else ""
        with contextlib.suppress(OSError):
            replace_text(f"{self._attempt.job.folder}/usage.json", json.dumps(summarize(states)))

    def finish(self) -> None:
        attempt, ended = self._attempt, time.time()
        self._is_over.set()
        self._thread.join()
        self._take(self.sampler.latest())
        attempt.evidence = attempt.evidence._replace(
            usage=self._totals.result(ended - self._began, attempt.job.devices.share),
            is_unused=self._contact.is_ruled_out(ended),
            stranger=self.stranger,
            heat=self.heat,
        )
        remove(f"{attempt.job.folder}/usage.json")

    def describe(self) -> str:
        """For the record of a hang."""
        self.sampler.latest(time.time())
        time.sleep(min(self._last.cost * 2 + 0.2, 2))
        snapshot = self.sampler.latest()
        lines = (_describe(device, state) for device, state in self.states_in(snapshot).items())
        return snapshot.hang or "\n".join(lines)


def _describe(device: str, state: State) -> str:
    values = zip((state.utilization, state.memory_gib, state.watts, state.celsius), ("% busy", " GiB", " W", " C"))
    facts = [f"{value:.3g}{unit}" for value, unit in values if value is not None]
    facts += [state.fault, "throttled by heat" * bool(state.is_throttled)]
    facts += [client.describe() for client in state.clients or ()]
    return f"device {device}: {', '.join(filter(None, facts)) or 'unknown'}"
