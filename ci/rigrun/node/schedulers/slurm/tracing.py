"""Tells the Slurm jobs that an attempt submits from the user's other jobs, with no help from its command.

- Variables give each a WCKey with the attempt's tag, which travels on to the jobs that they submit.
- Slurm records the host, session and time of each submission. A supervisor notes its session, and a wrapper of sbatch
  notes its caller's. This serves where the variables were cleared, and at sites that use WCKeys themselves.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import threading
import time
from typing import Iterator, Mapping

from rigrun.node.files import read_text, replace_text
from rigrun.node.job import Job
from rigrun.node.schedulers.slurm import notes
from rigrun.node.schedulers.slurm.client import MARK
from rigrun.node.shell import read_script
from rigrun.node.status import HOSTNAME

_USUAL_CONFS = tuple(f"{folder}/slurm.conf" for folder in ("/etc/slurm", "/etc/slurm-llnl", "/run/slurm/conf"))
_WCKEYS = ("SBATCH_WCKEY", "SALLOC_WCKEY", "SLURM_WCKEY")
_USES_WCKEYS = re.compile(r"(?im)^[^#\n]*(TrackWCKey\s*=\s*[^\snf0]|AccountingStorageEnforce\s*=.*(wckey|\ball\b))")


def trace(job: Job, env: Mapping[str, str]) -> dict[str, str]:
    """Begins an attempt's notes, and returns more variables for its command."""
    path = env.get("PATH", os.defpath)
    programs = os.path.dirname(shutil.which("sbatch", path=path) or "")
    conf = env.get("SLURM_CONF") or next(filter(os.path.exists, _USUAL_CONFS), "")
    added = _wrap(job, path, programs) if programs else {}
    note = notes.Note("running", "", HOSTNAME, str(os.getsid(0)), env.get("SLURM_CONF", ""), programs=programs)
    if not _has_own_session(job):
        note = note._replace(event="shared")
    if job.allocation or job.is_on_login or (programs and (conf or note.event == "shared")):
        note = note._replace(work=os.path.realpath(job.work), folder=os.path.realpath(job.folder))
        os.makedirs(notes.file_of(job.run, ""), exist_ok=True)
        notes.write(job.run, job.tag, note)
        threading.Thread(target=_renew, args=[job, note], daemon=True).start()
    has_own_key = any(not env.get(name, MARK).startswith(MARK) for name in _WCKEYS)
    if conf and not has_own_key and not _USES_WCKEYS.search("".join(_read_conf(conf))):
        added.update(dict.fromkeys(_WCKEYS, MARK + job.tag))
    return added


def _renew(job: Job, note: notes.Note) -> None:
    while True:
        time.sleep(notes.SESSION_SECONDS * 0.75)
        with contextlib.suppress(OSError):
            notes.write(job.run, job.tag, note)


def _wrap(job: Job, path: str, programs: str) -> dict[str, str]:
    """The wrappers' folder outlasts the run, because a cached build may record where it found sbatch."""
    folder = f"{job.program}.bin"
    if ":" in folder:
        return {}
    for name in ("ssh", "salloc", "sbatch"):
        if not os.path.exists(f"{folder}/{name}"):
            os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
            os.makedirs(folder, exist_ok=True)
            replace_text(f"{folder}/{name}", read_script("schedulers/slurm/wrapper.sh"), 0o777)
    entries, before = path.split(":"), (programs, os.path.dirname(shutil.which("ssh", path=path) or programs))
    entries.insert(next((at for at, entry in enumerate(entries) if entry.rstrip("/") in before), 0), folder)
    return {"PATH": ":".join(entries), "RIGRUN_SLURM_NOTES": notes.file_of(job.run, job.tag)}


def _has_own_session(job: Job) -> bool:
    """Slurm gives each job one. A job.sh that is run by hand has no run, and shares the user's."""
    return os.getsid(0) == os.getpid() or bool(job.allocation and job.folder != job.run.folder)


def _read_conf(file: str, depth: int = 5) -> Iterator[str]:
    """With what it includes. What cannot be read might ask for WCKeys."""
    text = read_text(file)
    yield f"{text}\n" if text or (os.access(file, os.R_OK) and depth) else "TrackWCKey=unknown\n"
    for pattern in re.findall(r"(?im)^\s*include\s+(\S+)", text) if depth else ():
        named = os.path.join(os.path.dirname(file), pattern)
        for included in glob.glob(named.replace("%c", "*")) or [named]:
            yield from _read_conf(included, depth - 1)
