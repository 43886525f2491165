"""`rigrun init`: the files that a project starts with."""

import os
import re
from pathlib import Path

import jinja2
import yaml

from rigrun.errors import UserError
from rigrun.load.project import HISTORY_NAME, SUITES, TUCKED_SUITES, suites_in
from rigrun.load.schema import FOLDER as SCHEMAS
from rigrun.node.files import read_text
from rigrun.starter.survey import Survey, survey

_HERE = Path(__file__).parent
# A user's own file of this name stays, and needs these lines.
_LINES = {
    "noxfile.py": "`from rigrun.sessions import register`, then `register()`",
    "tasks.py": "`from rigrun.tasks import *`",
}


def start_project(folder: Path) -> list[str]:
    """Writes what is missing, never over or into anything, and says what it did and what to run."""
    found = survey(folder)
    # Of two sessions with one name, Nox keeps only the later.
    is_taken = re.search(r"""def unit\b|["']unit["']""", read_text(f"{folder}/noxfile.py"))
    name = "example" if not found else "rigrun-unit" if is_taken else "unit"
    texts = _templates("files") | {Path("ci/schemas", it.name): it.read_text() for it in sorted(SCHEMAS.glob("*.json"))}
    suite = _suite_for(found, folder, name) if found else _templates("example", Path(SUITES, name))
    if found and not suites_in(folder):  # every project's first suite has the same name
        texts[Path(HISTORY_NAME)] = f"{folder.name}\n"
    notes = [_write(folder, path, text) for path, text in (texts | suite).items()]
    notes += [found.problem] if found and found.problem else []
    has_sessions = "rigrun" in read_text(f"{folder}/noxfile.py")
    return [*notes, f"Next: nox -s {name}" if has_sessions else f"Next: rigrun run --suite {name}"]


def _templates(name: str, into: Path = Path()) -> dict[Path, str]:
    files = sorted((_HERE / name).rglob("*.template"))
    return {into / file.relative_to(_HERE / name).with_suffix(""): file.read_text() for file in files}


def _suite_for(found: Survey, folder: Path, name: str) -> dict[Path, str]:
    suites = suites_in(folder) or folder / (TUCKED_SUITES if found.finds_packages_at_top else SUITES)
    place = suites.relative_to(folder) / name
    jinja = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    jinja.filters["yaml"] = lambda it: yaml.safe_dump(it, default_flow_style=True, width=1000).partition("\n")[0]
    return {
        path: jinja.from_string(text).render(found._asdict(), schemas=os.path.relpath("ci/schemas", place))
        for path, text in _templates("project", place).items()
        if path.parent == place or (found.uses_devices and not (folder / place / "suite.yaml").exists())
    }


def _write(folder: Path, name: Path, text: str) -> str:
    target = folder / name
    # tasks.py would hide a folder of that name from `import`.
    if os.path.lexists(target) or (name == Path("tasks.py") and (folder / "tasks").exists()):
        lacks_lines = name.name in _LINES and "rigrun." not in read_text(str(target))
        return f"kept  {name}" + (f"; it needs {_LINES[name.name]}" if lacks_lines else "")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(text)
    except OSError as error:
        raise UserError(f"cannot write {target}: {error.strerror}.") from None
    return f"wrote {name}"
