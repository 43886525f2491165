"""Puts the plug-in where any pytest that the job starts will find it."""

from __future__ import annotations

import glob
import json
import os
import shlex

from rigrun.node.attempt import Attempt
from rigrun.node.files import remove, write_text
from rigrun.node.job import Job
from rigrun.node.pytest_plugin.records import MODULE, SESSIONS, VARIABLE
from rigrun.node.shell import read_script

FILES = (
    "__init__",
    "choice",
    "guard",
    "plugin",
    "poison",
    "processes",
    "quarantine",
    "recorder",
    "records",
    "selector",
    "tracking",
    "workers",
)
# The site's set-up and the image may have set these, so they are extended in the job's own shell.
_EXPORTS = (
    "export PYTHONPATH=${{PYTHONPATH:+$PYTHONPATH:}}{folder}"
    " PYTEST_PLUGINS=${{PYTEST_PLUGINS:+$PYTEST_PLUGINS,}}{module}; "
)
# A job that did not ask for the plug-in must not break where it is out of reach, so there it is an entry point.
_ENTRY_POINT = {
    "METADATA": "Metadata-Version: 2.1\nName: rigrun_pytest\nVersion: 1\n",
    "entry_points.txt": "[pytest11]\nrigrun_quarantine = rigrun_pytest.quarantine\n",
}
_SHIMMED = ("pytest", "python", "python3")
_ADD_SHIM = "if type -P {name} >/dev/null; then PATH={folder}/{name}-shim:$PATH; fi; "
_SHIM = """#!/usr/bin/env bash
folder=${{0%/*/*}}
for name in {names}; do PATH=${{PATH//"$folder/$name-shim:"/}}; done
[[ :$PYTHONPATH: == *:"$folder":* ]] || export PYTHONPATH=${{PYTHONPATH:+$PYTHONPATH:}}$folder
exec "${{0##*/}}" "$@"
"""


def _folder(job: Job) -> str:
    return f"{job.folder}/plugin"


def _path_files(job: Job) -> list[str]:
    return [f"{site}/rigrun_pytest.pth" for site in glob.glob(f"{glob.escape(job.work)}/layer/lib/*/site-packages")]


def _is_only_quarantine(job: Job) -> bool:
    return bool(json.loads(job.pytest)["only_for_junit"])


def install(attempt: Attempt) -> None:
    """Commands often set PYTHONPATH anew. A .pth file in the job's venv withstands that, or else shims on PATH do."""
    job, folder = attempt.job, _folder(attempt.job)
    if not job.pytest:
        return
    for made in (f"{folder}/rigrun_pytest", f"{job.folder}/{SESSIONS}"):
        os.makedirs(made, exist_ok=True)
    for name in FILES:
        write_text(f"{folder}/rigrun_pytest/{name}.py", read_script(f"pytest_plugin/{name}.py"))
    write_text(f"{folder}/settings.json", job.pytest)
    for file in _path_files(job):
        write_text(file, f"{folder}\n")
    if _is_only_quarantine(job):
        os.makedirs(f"{folder}/rigrun_pytest-1.dist-info", exist_ok=True)
        for name, text in _ENTRY_POINT.items():
            write_text(f"{folder}/rigrun_pytest-1.dist-info/{name}", text)
    for name in _SHIMMED:
        os.makedirs(f"{folder}/{name}-shim", exist_ok=True)
        write_text(f"{folder}/{name}-shim/{name}", _SHIM.format(names=" ".join(_SHIMMED)), mode=0o777)


def preamble(job: Job) -> str:
    """On one line with the job's command, so that bash's line numbers stay right."""
    if not job.pytest:
        return ""
    folder, shimmed = shlex.quote(_folder(job)), [] if job.venv else [*_SHIMMED]
    text = f"export {VARIABLE}={folder}/settings.json; "
    if not _is_only_quarantine(job):
        text += _EXPORTS.format(folder=folder, module=MODULE)
    elif "-m pytest" not in job.command:  # its other programs see the Python and the PYTHONPATH that they would anyway
        shimmed = shimmed[:1]
    return text + "".join(_ADD_SHIM.format(name=name, folder=folder) for name in shimmed)


def uninstall(attempt: Attempt) -> None:
    for path in [_folder(attempt.job), *_path_files(attempt.job)] if attempt.job.pytest else ():
        remove(path)
