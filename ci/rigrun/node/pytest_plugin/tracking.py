"""Follows a process that runs tests by the file that it writes, and finishes that file if the process cannot."""

from __future__ import annotations

import json
import os
import signal

from . import processes, records
from .records import BAD, Result


class Tracked:
    def __init__(self, path: str) -> None:
        self.path, self.stacks = path, records.stacks_file(path)
        self.pid = int(os.path.basename(path).partition(".")[0])
        self.done = self.failed = self._offset = 0
        self.last = b""  # its last whole line
        self.quiet = 0.0  # in ticks' seconds, so that the time for which a job is suspended does not count

    @property
    def is_testing(self) -> bool:
        return self.last.startswith(b'"')

    def end_children(self) -> None:
        """Of its current test, also those that left it. Beside xdist, the guard sweeps nothing."""
        if self.is_testing:
            processes.send(signal.SIGKILL, processes.started_by(json.loads(self.last)))

    def read(self) -> None:
        with open(self.path, "rb") as file:
            file.seek(self._offset)
            lines = b"\n" + file.read()
        if size := lines.rfind(b"\n"):
            self._offset, self.quiet = self._offset + size, 0
            self.last = lines[lines.rfind(b"\n", 0, size) + 1 : size + 1]
            self.done += lines.count(b"\n[", 0, size)
            self.failed += sum(lines.count(f'\n["{status}"'.encode(), 0, size) for status in BAD)

    def fail(self, message: str, printed: str = "") -> None:
        """Once it is dead."""
        self.read()
        if self.is_testing:
            test, cut = json.loads(self.last), records.unfinished(self.path)
            result = Result("failed", self.quiet, message, printed + cut.output, cut.in_teardown)
            say(f"{test} failed: {message}\n{result.output}")
            self.end_children()
            with open(self.path, "a") as file:
                file.truncate(self._offset)
                file.write(json.dumps(result) + "\n")
            self.read()


def say(text: str) -> None:
    os.write(2, f"\nrigrun: {text}\n".encode(errors="replace"))
