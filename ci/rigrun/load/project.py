"""Where a project's files are. Invoke finds its tasks from any folder inside the project, and stays there."""

from pathlib import Path

SUITES = "suites"
CLUSTERS = "ci/clusters.yaml"


def project_folder() -> Path:
    """The nearest folder, from the current one upwards, that has suites or clusters; or else the current one."""
    here = Path.cwd()
    return next(filter(_is_project, (here, *here.parents)), here)


def _is_project(folder: Path) -> bool:
    try:
        return (folder / CLUSTERS).exists() or any(folder.glob(f"{SUITES}/*/suite.y*ml"))
    except PermissionError:
        return False
