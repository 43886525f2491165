"""Installs the project into the job's layer, from the job's own copy of it.

pip takes seconds over that. So what it wrote is kept beside the venv, for jobs whose packaging is the same.
"""

from __future__ import annotations

import contextlib
import glob
import hashlib
import json
import os
import re
import shlex
import stat

from rigrun.node.accelerators import DEVICE_VARIABLES
from rigrun.node.attempt import Attempt, Outcome
from rigrun.node.environment import select
from rigrun.node.files import read_text, remove, replace_text, walk, write_text
from rigrun.node.messages import encode
from rigrun.node.places import place_of
from rigrun.node.reasons import Reason
from rigrun.node.schedulers import SCHEDULERS
from rigrun.node.steps import command
from rigrun.node.venv_notes import PROJECT_NAMES

_PLACE = "\0place\0"
_OF_ONE_ATTEMPT = ("XDG_*", "TMPDIR", "TERM", *DEVICE_VARIABLES)
_LARGEST = 1 << 20
# All that an install writes if it only points at the tree. With anything else, it has compiled or copied code.
_ONLY_POINTS = re.compile(
    rf"layer/({PROJECT_NAMES}|bin/[^/]+|.*/site-packages/([^/]+\.(dist-info/.*|pth)|_+editable[^/]*\.py))"
    r"|(?!layer/).*(\.egg-info/.*|(version|__about__)[^/]*)",
    re.IGNORECASE,
)


def restore(attempt: Attempt) -> None:
    job, project = attempt.job, attempt.job.project
    if project and project.paths:
        packages = glob.glob(f"{glob.escape(job.work)}/layer/lib/*/site-packages")[0]
        write_text(f"{packages}/project.pth", "".join(f"{_top_of(attempt)}/{path}\n" for path in project.paths))
    if project and project.key and (kept := read_text(_kept_in(attempt))):
        for path, (mode, text) in json.loads(kept).items():
            file = f"{job.work}/{path}"
            os.makedirs(os.path.dirname(file), exist_ok=True)
            remove(file)  # it may be a link into the venv
            write_text(file, text.replace(_PLACE, place_of(job.work)), mode=stat.S_IMODE(mode))
        attempt.has_project = True


def install(attempt: Attempt) -> Outcome | None:
    """How the job ends, if this fails."""
    job, project = attempt.job, attempt.job.project
    if not project or attempt.has_project:
        return None
    before = _files_in(job.work)
    words = ["install-project", encode(project).decode(), _top_of(attempt), f"{job.venv}/backend"]
    text = shlex.join([f"{job.work}/layer/bin/python", "-I", job.program, *words])
    if not (outcome := command.run(attempt, text, job.timeout)).has_passed:
        return outcome
    written = {path: about for path, about in _files_in(job.work).items() if before.get(path) != about}
    if project.key and all(_may_keep(path, about) for path, about in written.items()):
        _keep(attempt, written)
    return None


def check_kept(attempt: Attempt) -> None:
    """A job's own `pip install` may fetch a release for another package's sake. That has no direct_url.json."""
    layer = f"{attempt.job.work}/layer"
    for name in read_text(f"{layer}/{PROJECT_NAMES}").split():
        for info in glob.glob(f"{glob.escape(layer)}/lib/*/site-packages/*.dist-info"):
            found = re.sub(r"[_.]+", "-", os.path.basename(info).partition("-")[0]).lower()
            if found == name and not os.path.exists(f"{info}/direct_url.json"):
                attempt.fail(Reason.SETUP, f"it replaced {name} with a release, so it did not test its tree")


def _top_of(attempt: Attempt) -> str:
    job = attempt.job
    return job.tree if job.project and job.project.is_in_tree else attempt.env["SOURCE_PROJECT"]


def _kept_in(attempt: Attempt) -> str:
    """A setup.py may choose what to build by what it inherits, or by whether it finds a device."""
    job, env = attempt.job, attempt.inherited
    steady = sorted(env.items() - select(env, (*_OF_ONE_ATTEMPT, *SCHEDULERS[job.run.scheduler].VARIABLES)).items())
    facts = [job.project, _top_of(attempt)[len(job.work) :], job.site_setup, steady, bool(attempt.devices)]
    return f"{os.path.dirname(job.venv or '')}/installs/{hashlib.sha256(repr(facts).encode()).hexdigest()[:20]}"


def _files_in(work: str) -> dict[str, tuple[int, int, int]]:
    return {
        path: (about.st_mode, about.st_size, about.st_mtime_ns)
        for path, about in walk(work, skip_unreadable=True)
        if not stat.S_ISDIR(about.st_mode) and {".git", "__pycache__"}.isdisjoint(path.split("/"))
    }


def _may_keep(path: str, about: tuple[int, int, int]) -> bool:
    return stat.S_ISREG(about[0]) and about[1] < _LARGEST and bool(_ONLY_POINTS.fullmatch(path))


def _has_copied_script(files: dict[str, tuple[int, str]]) -> bool:
    """An entry point only leads to the tree. Any other script would go stale."""
    stated = "".join(text for path, (_, text) in files.items() if path.endswith("/entry_points.txt"))
    scripts = {path.rpartition("/")[2] for path in files if path.startswith("layer/bin/")}
    return bool(scripts.difference(re.findall(r"(?m)^(\S+?) *=", stated)))


def _keep(attempt: Attempt, written: dict[str, tuple[int, int, int]]) -> None:
    work, kept = attempt.job.work, _kept_in(attempt)
    files = {
        path: (about[0], read_text(f"{work}/{path}").replace(place_of(work), _PLACE)) for path, about in written.items()
    }
    # A secret must not outlast its job, and no file may lead another job to this one's tree.
    unwanted = [os.path.basename(work), *filter(None, attempt.secrets.values())]
    if not (_has_copied_script(files) or any(word in text for _, text in files.values() for word in unwanted)):
        with contextlib.suppress(OSError):  # the venv may be another user's
            os.makedirs(os.path.dirname(kept), exist_ok=True)
            replace_text(kept, json.dumps(files))
