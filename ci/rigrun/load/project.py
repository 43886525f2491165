"""Where a project's files are. Invoke finds its tasks from any folder inside the project, and stays there."""

import os
from pathlib import Path

SUITES = "suites"
TUCKED_SUITES = "ci/suites"  # where setuptools would take a top-level folder for a package
CLUSTERS = "ci/clusters.yaml"
HISTORY_NAME = "ci/history-name"
_INSTALLED = frozenset({"site-packages", "dist-packages"})


def project_folder() -> Path:
    """The nearest folder, from the current one upwards, that has suites or clusters; or else the current one."""
    here = Path.cwd()
    return next(filter(_is_project, (here, *here.parents)), here)


def repository_of(folder: Path) -> Path | None:
    """The top of the working tree around it. An installed package is no part of the project whose venv holds it."""
    for above in (folder, *folder.parents):
        if above.name in _INSTALLED:
            break
        if is_repository(above):
            return above
    return None


def is_repository(folder: Path | str) -> bool:
    return os.path.isfile(f"{folder}/.git") or os.path.exists(f"{folder}/.git/HEAD")  # noqa: PTH110, PTH113


def suites_in(project: Path) -> Path | None:
    return next((project / it for it in (SUITES, TUCKED_SUITES) if any(project.glob(f"{it}/*/suite.y*ml"))), None)


def _is_project(folder: Path) -> bool:
    try:
        return (folder / CLUSTERS).exists() or bool(suites_in(folder))
    except PermissionError:
        return False
