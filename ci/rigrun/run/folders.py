"""Names a run, and finds its folder again."""

import os
import re
import time
from pathlib import Path

from rigrun.errors import UserError
from rigrun.load.project import project_folder
from rigrun.results import JOURNAL


def runs_folder() -> Path:
    return project_folder() / ".rigrun/runs"


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"


def is_run_id(text: str) -> bool:
    return bool(re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{6}", text))


def default_folder(run_id: str) -> Path:
    return (runs_folder() / run_id).resolve()


def check_unused(folder: Path) -> None:
    if (folder / JOURNAL).exists() and (folder / JOURNAL).stat().st_size:
        raise UserError(f"{folder} holds a run already. Continue it with --resume, or choose another --out.")
    is_unplanned = folder.is_dir() and (folder / JOURNAL).exists()  # its runner was killed before it had a plan
    if folder.exists() and not is_unplanned and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"--out {folder} must be a new or an empty folder.")


def find_run(folder_or_id: str | None) -> Path:
    """Without a name, the newest run of the project."""
    if folder_or_id:
        named = Path(folder_or_id)
        return default_folder(folder_or_id) if is_run_id(folder_or_id) and not named.exists() else named.resolve()
    if journals := sorted(runs_folder().glob(f"*/{JOURNAL}"), key=lambda journal: journal.stat().st_mtime):
        return journals[-1].parent.resolve()
    raise UserError(f"there is no run under {runs_folder()}. Name a run's folder with --run.")
