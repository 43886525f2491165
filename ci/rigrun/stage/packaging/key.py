"""Names all that a build backend could read in a tree: everything but the text of modules that it is not led to."""

import os
import re
from pathlib import Path

from rigrun.node.files import read_text, walk
from rigrun.plan.job import digest
from rigrun.results import SourceRecord
from rigrun.stage.snapshot import files_snapshot

_READ_FIRST = ("pyproject.toml", "setup.py", "setup.cfg", "hatch_build.py", "pdm_build.py")
_LEADS_IN_CODE = re.compile(r"""(?m)^\s*(?:from|import) (?:[^(\n]|\([^)]*\))*|\w+\.py\b|["'][\w.]+["']""")
_LEADS_IN_SETTINGS = re.compile(r"\b(?:attr|getter|build-backend|provider|cmdclass)\b.*(?:\n.*)?|\w+\.py\b")
_STATES_VERSION = re.compile(r"(__init__|__about__|version_*)\.py$")


def packaging_key(top: Path, record: SourceRecord, *, has_tags: bool) -> str:
    names = [path for path, _ in walk(str(top)) if not path.startswith(".git/") or path.startswith(".git/refs/")]
    read = _files_read(top, names) if record.changes else []
    counting = (it for it in record.changes if it in read or not it.endswith(".py") or _STATES_VERSION.search(it))
    is_dirty = has_tags and bool(record.changes)  # a version may say so
    return digest([record.commit, os.fsencode("\0".join(names)), files_snapshot(top, counting).content(), is_dirty])


def _files_read(top: Path, names: list[str]) -> list[str]:
    """The packaging files, the modules that those import or name, and so on."""
    modules: dict[str, list[str]] = {}
    for name in (name for name in names if name.endswith(".py")):
        *_, folder, stem = f"/{name[:-3]}".split("/")
        modules.setdefault(folder if stem == "__init__" else stem, []).append(name)
    read = [name for name in names if name.rpartition("/")[2] in _READ_FIRST]
    for name in read:
        # Every project names its own package, which leads to all its modules. Few import it while they are built.
        if not name.endswith("__init__.py") or _is_imported(top, name.split("/")[-2:][0], read):
            leads = (_LEADS_IN_CODE if name.endswith(".py") else _LEADS_IN_SETTINGS).findall(read_text(f"{top}/{name}"))
            read += [it for word in sorted({*re.findall(r"\w+", " ".join(leads))}) for it in modules.pop(word, ())]
    return read


def _is_imported(top: Path, package: str, files: list[str]) -> bool:
    statement = re.compile(rf"(?m)^\s*(from|import) [\w.]*\b{re.escape(package)}\b")
    return any(statement.search(read_text(f"{top}/{it}")) for it in files if not it.endswith("__init__.py"))
