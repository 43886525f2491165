"""Who submitted jobs for an attempt, from where and when. These files of the run outlast supervisor and runner."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import time
from typing import Iterator, NamedTuple, Sequence

from rigrun.node.files import list_names, read_text, write_text
from rigrun.node.job import Run
from rigrun.node.schedulers.slurm.client import Controller, Listed, split_clusters
from rigrun.node.status import HOSTNAME

SESSION_SECONDS = 60  # for which a note holds, because a session's number is used again


class Note(NamedTuple):
    """One line: the wrapper's `called` or `ssh`, or a supervisor's `running`, `shared` (with a shell) or `ended`."""

    event: str
    time: str
    host: str = ""
    session: str = ""
    conf: str = ""
    clusters: str = ""
    bare: str = ""  # not empty if the submitted job gets none of our variables
    programs: str = ""
    work: str = ""
    folder: str = ""


class Trace(NamedTuple):
    """One attempt's notes."""

    notes: Sequence[Note]

    @property
    def has_submitted(self) -> bool:
        """For certain. It may have all the same."""
        return any(note.event == "called" for note in self.notes)

    @property
    def controllers(self) -> set[Controller]:
        programs = "" if shutil.which("squeue") else next((note.programs for note in self.notes if note.programs), "")
        return {
            Controller(cluster, note.conf, programs)
            for note in self.notes
            if note.event != "ended"
            for cluster in split_clusters(note.clusters)
        }

    def claim(self, jobs: Sequence[Listed]) -> Iterator[Listed]:
        """Those that the attempt submitted."""
        end = min((int(note.time) + 1 for note in self.notes if note.event == "ended"), default=float("inf"))
        shared = {note.session for note in self.notes if note.event == "shared"}
        notes = [note for note in self.notes if note.event != "ended" and note.session not in shared]
        # ssh and --export=NONE hand on nothing but paths, so the attempt's own folders count from then on.
        bare_since = min((int(note.time) for note in notes if note.bare), default=float("inf"))
        folders = tuple({f"{folder}/" for note in notes for folder in (note.work, note.folder) if folder})
        for job in jobs:
            if job.submit_time.isdigit() and int(job.submit_time) <= end:
                names_folder = any(f"{path}/".startswith(folders) for path in (job.folder, job.script))
                is_inside = int(job.submit_time) >= bare_since and names_folder
                if (is_inside and not _is_from_a_shell(job)) or any(_is_from_session(job, note) for note in notes):
                    yield job


def _is_from_session(job: Listed, note: Note) -> bool:
    is_meanwhile = -1 <= int(job.submit_time) - int(note.time) <= SESSION_SECONDS
    return is_meanwhile and note.session == job.submit_session and _is_same_host(job.submit_host, note.host)


def _is_from_a_shell(job: Listed) -> bool:
    """Of the user's, who may be looking into a job's tree. What a job starts through ssh has no terminal."""
    fields = read_text(f"/proc/{job.submit_session}/stat").rpartition(")")[2].split()
    return fields[4:5] not in ([], ["0"]) and _is_same_host(job.submit_host, HOSTNAME)


def _is_same_host(recorded: str, host: str) -> bool:
    """Slurm records the name of the address that it saw, which may be that of any of the host's networks."""
    import socket

    if recorded.partition(".")[0] == host.partition(".")[0]:
        return True
    with contextlib.suppress(OSError), socket.socket() as probe:
        address = socket.gethostbyname(recorded)
        if host != HOSTNAME:
            return address in socket.gethostbyname_ex(host)[2]
        probe.bind((address, 0))  # only one of our own can be bound
        return True
    return False


def file_of(run: Run, tag: str) -> str:
    return f"{run.folder}/slurm/notes/{tag}"


def write(run: Run, tag: str, note: Note) -> None:
    write_text(file_of(run, tag), "\t".join(note._replace(time=str(int(time.time())))) + "\n", os.O_APPEND)


def note_end(run: Run, tag: str) -> None:
    if os.path.exists(file_of(run, tag)):
        with contextlib.suppress(OSError):
            write(run, tag, Note("ended", ""))


def note_cluster(run: Run, cluster: str) -> None:
    """Another cluster that the run's own jobs go to."""
    os.makedirs(f"{run.folder}/slurm/clusters/{cluster}", exist_ok=True)


def noted_clusters(run: Run) -> list[str]:
    return list_names(f"{run.folder}/slurm/clusters")


def read_traces(run: Run, tag_prefix: str) -> list[Trace]:
    tags = list_names(file_of(run, "")) if tag_prefix == run.tag else [tag_prefix]
    return [Trace(list(_parse(text))) for text in (read_text(file_of(run, tag)) for tag in tags) if text]


def _parse(text: str) -> Iterator[Note]:
    for line in text.split("\n")[:-1]:
        if re.match(r"(running|shared|called|ssh|ended)\t\d+\t", line):  # on NFS, two nodes' lines may overlap
            yield Note(*line.split("\t", len(Note._fields) - 1))
