"""`rigrun init`: the files that a project starts with."""

from pathlib import Path

from rigrun.errors import UserError
from rigrun.load.schema import FOLDER as SCHEMAS

_FILES = Path(__file__).with_name("files")
# A user's own file of this name stays, and needs these lines.
_LINES = {
    "noxfile.py": "`from rigrun.sessions import register`, then `register()`",
    "tasks.py": "`from rigrun.tasks import *`",
}


def start_project(folder: Path) -> list[str]:
    """Writes what is missing, never over anything, and says what it did."""
    sources = {file.relative_to(_FILES).with_suffix(""): file for file in sorted(_FILES.rglob("*.template"))}
    sources |= {Path("ci/schemas", file.name): file for file in sorted(SCHEMAS.glob("*.json"))}
    notes = []
    for name, source in sources.items():
        target = folder / name
        if target.exists() or (name == Path("tasks.py") and (folder / "tasks/__init__.py").exists()):
            lacks_lines = name.name in _LINES and not (target.is_file() and b"from rigrun." in target.read_bytes())
            advice = f"; it needs {_LINES[name.name]}" if lacks_lines else ""
            notes.append(f"kept  {name}{advice}")
            continue
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(source.read_bytes())
        except OSError as error:
            raise UserError(f"cannot write {target}: {error.strerror}.") from None
        notes.append(f"wrote {name}")
    return notes
