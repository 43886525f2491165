"""A run's append-only record, written before acting. Status, resume, cancel and the report all read this."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from rigrun.errors import UserError
from rigrun.execute.launch import Need
from rigrun.execute.site import Site
from rigrun.node.files import needing_locks
from rigrun.node.record import Record, read_record
from rigrun.plan.job import Job
from rigrun.results import JOURNAL
from rigrun.run.events import (
    FORMAT,
    AnyEvent,
)
from rigrun.run.state import State

_BALLAST = 16 << 20


def read_state(folder: Path) -> State:
    state = State()
    decoder = msgspec.json.Decoder(AnyEvent)
    try:
        with (folder / JOURNAL).open("rb") as file:
            for number, line in enumerate(file, 1):  # noqa: B007
                if line.endswith(b"\n"):  # a crash may have cut the last line short
                    _check_format(line, folder)
                    state.apply(decoder.decode(line))
    except OSError as error:
        raise UserError(f"{folder} is not a run's folder: cannot read its {JOURNAL} ({error.strerror}).") from None
    except msgspec.DecodeError as error:
        raise UserError(f"{folder / JOURNAL}:{number} is damaged: {error}.") from None
    if not hasattr(state, "planned"):
        raise UserError(f"the run in {folder} ended before it had a plan. Remove the folder, and start a new run.")
    return state


class _Header(Struct):
    format: int = FORMAT


def _check_format(line: bytes, folder: Path) -> None:
    """Before the rest of the line, which another format may lay out differently."""
    if b'"format"' in line and (found := msgspec.json.decode(line, type=_Header).format) != FORMAT:
        raise UserError(f"{folder / JOURNAL} has format {found}, but this rigrun reads format {FORMAT}. Upgrade it.")


def is_live(folder: Path) -> bool:
    with (folder / JOURNAL).open("rb") as file:
        return not _lock(folder, file.fileno(), fcntl.LOCK_SH)


def _lock(folder: Path, descriptor: int, kind: int) -> bool:
    try:
        with needing_locks(folder, "--out"):
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Journal:
    """The one writer of a run's folder. Its lock tells others that the run is live."""

    def __init__(self, folder: Path, patience: float = 0.3) -> None:
        self.folder = folder
        self._descriptor = os.open(folder / JOURNAL, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        deadline = time.monotonic() + patience
        while not _lock(folder, self._descriptor, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise UserError(f"the run in {folder} is still going. See `invoke status --run {folder}`.")
            time.sleep(0.02)
        # Room for the report, which `make_room` gives back if the disk fills up.
        self._ballast = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        with contextlib.suppress(OSError):
            os.posix_fallocate(self._ballast.fileno(), 0, min(shutil.disk_usage(folder).free // 4, _BALLAST))
        self.reload()

    def make_room(self) -> None:
        self._ballast.close()

    def record_of(self, job: Job) -> Record:
        return read_record(self.folder / self.state.latest[job.id].folder)

    def need(self, job: Job, site: Site) -> Need:
        """Where a job that has passed left its work and files."""
        work, attempt = self.record_of(job).work, self.state.latest[job.id]
        return Need(job, work, f"{work if job.spec.cache else site.run.folder_of(attempt, self.folder)}/files")

    def reload(self) -> None:
        """After an interruption, the file is the truth."""
        whole = (self.folder / JOURNAL).read_bytes().rfind(b"\n") + 1
        os.ftruncate(self._descriptor, whole)
        self.state = read_state(self.folder) if whole else State()

    def record(self, event: AnyEvent) -> None:
        line = msgspec.json.encode(event) + b"\n"
        while line:
            try:
                line = line[os.write(self._descriptor, line) :]
            except OSError:
                if self._ballast.closed:
                    raise
                self.make_room()
        self.state.apply(event)

    def close(self) -> None:
        self.make_room()
        os.close(self._descriptor)
