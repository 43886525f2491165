"""What a supervisor tells the runner about an attempt, beyond its status."""

from __future__ import annotations

import hashlib
import json
import os
import stat
from typing import Mapping, NamedTuple, Sequence

from rigrun.node.files import read_text, replace_text, walk

FILE = "record.json"


class Record(NamedTuple):
    work: str = ""  # the sealed folder that holds its tree, if that is handed on
    digest: str = ""  # of the content of that folder, and of its files
    refers: Sequence[str] = ()  # other jobs' work folders whose paths are in it, as in an RPATH
    image_id: str = ""
    image_digest: str = ""  # by which a registry serves it
    stale: Mapping[str, str] = {}  # files of $JOB_DIR, each with the file that the tree came with and that it copies
    altered: str = ""  # the variable of the input that changed while it ran
    also_failed: str = ""  # why it would have failed after its command, had that passed
    node: str = ""  # as its scheduler calls it
    numbers: Mapping[str, str] = {}  # that node's, of its devices, by the job's own names for them
    usage: Mapping[str, object] = {}
    faults: Mapping[str, str] = {}  # by device, also of those that were passed over
    stranger: str = ""
    had_company: bool = False  # another job shared its device
    heat: str = ""
    is_unused: bool = False  # it certainly never touched its devices
    unsampled: str = ""  # why the tool told nothing
    ccache: Mapping[str, int] = {}  # its hits and misses
    pairs: int = 0  # of turns with its baseline
    is_at_limit: bool = False  # no more were allowed
    sizes: str = ""  # a hash of those of its logs and files, if they are on a shared disk


def write_record(folder: str, record: Record) -> None:
    if record != Record():
        replace_text(f"{folder}/{FILE}", json.dumps(record._asdict()))


def read_record(folder: str | os.PathLike[str]) -> Record:
    try:
        return Record(**json.loads(read_text(f"{folder}/{FILE}") or "{}"))
    except (TypeError, ValueError):
        return Record()


def variant_of(needs: Mapping[str, Record]) -> str:
    """Names what a job's needs made. Their suite's name does not count."""
    digests = {need.partition("/")[2]: record.digest for need, record in needs.items()}
    text = json.dumps(digests, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()[:20] if needs else ""


def hash_sizes(folder: str) -> str:
    sizes = [
        (path, about.st_size)
        for path, about in walk(folder, skip_unreadable=True)
        if stat.S_ISREG(about.st_mode) and ("/" in path or path in ("log", "service.log", "hang.txt"))
    ]
    return hashlib.sha256(json.dumps(sizes).encode()).hexdigest()[:20]


def is_whole(folder: str) -> bool:
    """Whether this host sees all that a batch job left."""
    return read_record(folder).sizes == hash_sizes(folder)
