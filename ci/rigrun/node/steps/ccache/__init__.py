"""Puts ccache in front of a job's compilers, and counts its hits.

The scripts run where the compilers do, which may be an image with no Python.
"""

from __future__ import annotations

import glob
import hashlib
import os
import shlex

from rigrun.node.attempt import Attempt
from rigrun.node.files import read_text, remove, write_text
from rigrun.node.job import Job
from rigrun.node.shell import read_script

_ALIAS = "/dev/fd/199/ccache/live/"  # compile.sh opens the work folder there
# No piece of it comes twice, or is likely to be in an object by chance.
_PADDING = "".join(chr(ord("A") + byte % 26) for byte in hashlib.shake_128(b"rigrun").digest(255))
_TRACE = 5  # bytes


def prepare(attempt: Attempt) -> None:
    job, ccache = attempt.job, attempt.job.ccache
    if not ccache:
        return
    # A container may write as any user, so all may. The folder above keeps them out.
    os.makedirs(os.path.dirname(ccache.folder), 0o700, exist_ok=True)
    os.makedirs(ccache.folder, exist_ok=True)
    os.chmod(ccache.folder, 0o777)
    write_text(f"{ccache.folder}/used", "")
    write_text(f"{job.run.folder}/uses", f"{ccache.folder}\n", os.O_APPEND)  # for `invoke clean`
    (attempt.readable if ccache.is_read_only else attempt.writable).append(ccache.folder)

    own, work = f"{job.work}/ccache", job.work if job.container else os.path.realpath(job.work)
    padding = _PADDING[: max(0, len(os.fsencode(work)) - len(_ALIAS))]
    os.makedirs(f"{own}/bin", exist_ok=True)
    os.mkdir(f"{own}/live")
    if padding and len(_ALIAS + padding) == len(os.fsencode(work)):  # without the link, everything is compiled
        os.symlink("../..", f"{own}/live/{padding}")
        write_text(f"{own}/live/traces", "\n".join(_traces(padding)))
    settings = {
        "work": work,
        "alias": _ALIAS + padding,
        "tree": (job.container and job.container.workdir) or job.tree,
        "store": ccache.folder,
        "is_read_only": str(int(ccache.is_read_only)),
    }
    write_text(f"{own}/live/settings", "".join(f"{name}={shlex.quote(value)}\n" for name, value in settings.items()))
    for name in ("enable.sh", "compile.sh", "preprocess.sh", "unless_unfit.sh"):
        write_text(f"{own}/{name}", read_script(f"steps/ccache/{name}"))


def _traces(padding: str) -> list[str]:
    """Whichever way the alias was cut, a piece of it holds one of these."""
    paths = [f"/{padding}/{folder}/" for folder in ("tree", "copies", "layer", "files")]
    return ["/dev/fd/", *{path[at : at + _TRACE] for path in paths for at in range(len(padding) + 1)}]


def enabled(job: Job, text: str) -> str:
    """On the command's first line, so that bash's line numbers stay right."""
    return f"source {shlex.quote(job.work)}/ccache/enable.sh; {text}" if job.ccache else text


def count(attempt: Attempt) -> None:
    """Without `live`, the wrappers that a build has recorded only call the compilers."""
    if not attempt.job.ccache:
        return
    live = f"{attempt.job.work}/ccache/live"
    lines = [line for log in glob.glob(f"{glob.escape(live)}/*.stats") for line in read_text(log).splitlines()]
    hits, misses = lines.count("preprocessed_cache_hit"), lines.count("cache_miss")
    if hits or misses:
        attempt.evidence = attempt.evidence._replace(ccache={"hits": hits, "misses": misses})
    remove(live)
