"""The files through which a run's attempts reach its workers, so that nothing need listen.

    queue/TAG         a job that waits
    claims/TAG        a link to the tag of the allocation that has taken it; only one can make it
    done/TAG          once its processes are gone, a link to a word for how it ended
    allocations/TAG/  as an attempt's folder; with what was `asked`, the worker's `offer`, and `drain` to take no more

Folders are listed, because NFS then looks afresh, while it remembers for a minute that a name was missing.
"""

from __future__ import annotations

import contextlib
import os
import time
from typing import Any

from rigrun.node.files import list_names, read_text, remove, replace_text, write_text
from rigrun.node.job import Job, Run
from rigrun.node.messages import decode, encode

OWN = "own"  # claims an attempt for an allocation of its own
_NOBODY = "nobody"
# Its supervisor said how it ended; did not; or may have got the signal that ends the allocation.
FINISHED, VANISHED, SIGNALLED = "finished", "vanished", "signalled"


class Board:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._top = f"{run.folder}/pack"
        self._queued: dict[str, Job] = {}
        self._claims: dict[str, str] = {}

    def _tags(self, part: str) -> list[str]:
        return sorted(filter(str.isdigit, list_names(f"{self._top}/{part}")))

    def enqueue(self, job: Job) -> None:
        for part in ("queue", "claims", "done", "allocations"):
            os.makedirs(f"{self._top}/{part}", exist_ok=True)
        replace_text(f"{self._top}/queue/{job.tag}", encode(job).decode())

    def dequeue(self, tag: str) -> None:
        remove(f"{self._top}/queue/{tag}")

    def queued(self) -> dict[str, Job]:
        """In the order in which the runner started them."""
        found = ((tag, self._queued.get(tag) or _read(f"{self._top}/queue/{tag}")) for tag in self._tags("queue"))
        self._queued = {tag: job for tag, job in found if job}
        return dict(self._queued)

    def claim(self, tag: str, taker: str) -> str:
        """Returns who has it: NFS may repeat a call that succeeded, so an error tells nothing."""
        with contextlib.suppress(FileExistsError):
            os.symlink(taker, f"{self._top}/claims/{tag}")
        return os.readlink(f"{self._top}/claims/{tag}")

    def take(self, tag: str, allocation: str) -> bool:
        """For a worker. A job may have been queued twice, and must run once."""
        is_new = tag not in self._claims
        with contextlib.suppress(OSError):  # on a full disk
            self._claims[tag] = self.claim(tag, allocation)
            if self._claims[tag] != OWN:
                self.dequeue(tag)
        return is_new and self._claims.get(tag) == allocation

    def claims(self) -> dict[str, str]:
        for tag in set(self._tags("claims")).difference(self._claims):
            self._claims[tag] = os.readlink(f"{self._top}/claims/{tag}")
        return dict(self._claims)

    def mark_done(self, tag: str, end: str) -> None:
        os.symlink(end, f"{self._top}/done/{tag}")

    def end_of(self, tag: str) -> str:
        return os.readlink(f"{self._top}/done/{tag}")

    def done(self) -> set[str]:
        return set(self._tags("done"))

    def allocations(self) -> list[str]:
        return self._tags("allocations")

    def folder_of(self, allocation: str) -> str:
        return f"{self._top}/allocations/{allocation}"

    def write(self, allocation: str, name: str, value: Any) -> None:
        replace_text(f"{self.folder_of(allocation)}/{name}", encode(value).decode())

    def read(self, allocation: str, name: str) -> Any:
        """None until it is written."""
        return _read(f"{self.folder_of(allocation)}/{name}") if self.has(allocation, name) else None

    def has(self, allocation: str, *names: str) -> bool:
        """Any of these files."""
        return not set(names).isdisjoint(list_names(self.folder_of(allocation)))

    def drain(self, allocation: str) -> None:
        write_text(f"{self.folder_of(allocation)}/drain", "")

    def withdraw(self, tag: str, patience: float) -> None:
        """After an order to stop: takes one attempt, or all of the run's, off the queue, or waits for its worker."""
        with contextlib.suppress(OSError):
            if tag == self._run.tag:
                remove(f"{self._top}/queue")
            elif not self.claim(tag, _NOBODY).isdigit():
                self.dequeue(tag)
            else:
                deadline = time.monotonic() + patience
                while tag not in self.done() and time.monotonic() < deadline:
                    time.sleep(0.1)


def _read(file: str) -> Any:
    text = read_text(file)
    return decode(text.encode()) if text else None
