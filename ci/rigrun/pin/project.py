"""Locks the dependencies of a project that has no lock of its own, at the versions that its last run had."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from rigrun.console.text import short
from rigrun.errors import UserError
from rigrun.load.loader import load_suite
from rigrun.load.suite import PROJECT, Python
from rigrun.node.venv_notes import UNLOCKED
from rigrun.pin.relock import Lock
from rigrun.pin.stated import REHEARSAL, Stated
from rigrun.report import read_report
from rigrun.run.folders import runs_folder
from rigrun.stage.packaging.locks import find_lock
from rigrun.stage.packaging.package import Package
from rigrun.stage.packaging.venv import describe_venv, pinned_lock
from rigrun.stage.sources import Sources


def lock_of(suite: Stated, name: str | None, venv: Python) -> str:
    own = find_lock(Package(Path(suite.spec.sources[PROJECT].url), str(venv.project)))
    lock = own or pinned_lock(suite.file, name)
    return f"locked by {short(lock)}" if lock.exists() else ""


def project_locks(stated: Stated) -> Iterator[Lock]:
    for name, venv in stated.projects.items():
        suite, sources = load_suite(stated.name, stated.file), Sources({}, {})
        lines = describe_venv(
            sources.tree(suite, PROJECT).path, sources.packaging_key(suite, PROJECT), venv, None
        ).lines
        if UNLOCKED in lines:
            had = _last_versions(f"{stated.name.removesuffix(REHEARSAL)}/venv" + f"[{name}]" * bool(name))
            python = had.pop("python", None)
            recorded = "\n".join(f"{package}=={version}" for package, version in had.items() if "+" not in version)
            lock = Lock(pinned_lock(stated.file, name), venv.version or python, frozenset(venv.vendor), rehearsal=False)
            yield lock._replace(project=tuple(lines), recorded=recorded)


def _last_versions(venv: str) -> dict[str, str]:
    for report in sorted(runs_folder().glob("*/report.json"), key=lambda file: file.stat().st_mtime, reverse=True):
        with contextlib.suppress(UserError):
            for run in read_report(report.parent).runs:
                if venv in run.provenance.packages:
                    return dict(run.provenance.packages[venv])
    return {}
