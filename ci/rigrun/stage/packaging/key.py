"""Names all that a build backend could read in a tree: everything but the text of modules that it is not led to."""

import os
import re
import sys
from pathlib import Path

from rigrun.node.files import read_text, walk
from rigrun.plan.job import digest
from rigrun.results import SourceRecord
from rigrun.stage.snapshot import files_snapshot

_READ_FIRST = ("pyproject.toml", "setup.py", "setup.cfg", "hatch_build.py", "pdm_build.py")
_IMPORT = re.compile(r"(?m)^\s*(?:from|import) (\w*)((?:[^(\n]|\([^)]*\))*)")
_SETTING = re.compile(r"\b(?:attr|getter|build-backend|provider|cmdclass)\b.*(?:\n.*)?")
_STATES_VERSION = re.compile(r"(__init__|__about__|version_*)\.py$")


def packaging_key(top: Path, record: SourceRecord, *, has_tags: bool) -> str:
    names = [path for path, _ in walk(str(top)) if not path.startswith(".git/") or path.startswith(".git/refs/")]
    read = _files_read(top, names) if record.changes else set()
    counting = (it for it in record.changes if it in read or not it.endswith(".py") or _STATES_VERSION.search(it))
    is_dirty = has_tags and bool(record.changes)  # a version may say so
    return digest([record.commit, os.fsencode("\0".join(names)), files_snapshot(top, counting).content(), is_dirty])


def _files_read(top: Path, names: list[str]) -> set[str]:
    """The packaging files, the modules that those import or name, and so on."""
    modules: dict[str, list[str]] = {}
    for name in (name for name in names if name.endswith(".py")):
        *_, folder, stem = f"/{name[:-3]}".split("/")
        modules.setdefault(folder if stem == "__init__" else stem, []).append(name)
    run, quoted = [name for name in names if name.rpartition("/")[2] in _READ_FIRST], set()
    for name in run:
        text = read_text(f"{top}/{name}")
        imports = (first + rest for first, rest in _IMPORT.findall(text) if first not in sys.stdlib_module_names)
        leads = [*re.findall(r"(\w+)\.py\b", text), *(imports if name.endswith(".py") else _SETTING.findall(text))]
        run += [it for word in re.findall(r"\w+", " ".join(leads)) for it in modules.pop(word, ())]
        quoted.update(re.findall(r"""["'](\w+)["']""", text))  # of which a path may be put together
    return {*run, *(name for word in quoted for name in modules.get(word, ()))}
