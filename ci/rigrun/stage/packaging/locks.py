"""A project's uv.lock or pylock.toml, as pins. They name no file's address, so a site's mirror can serve them."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from rigrun.errors import UserError
from rigrun.hosts.process import run_program
from rigrun.load.suite import Python
from rigrun.node.venv_packages import normalised
from rigrun.stage.packaging.declared import settled
from rigrun.stage.packaging.frameworks import TORCH_S_OWN
from rigrun.stage.packaging.package import Package, read_toml

_DEFAULT_INDEX = re.compile(r"https://pypi\.org/simple/?")
_SELECTION = re.compile(r"""["']([^"']*)["'] +(not +)?in +(extras|dependency_groups)""")


class Locked(NamedTuple):
    lines: list[str]
    folders: list[str]  # of the packages that are in the repository


def workspace_of(package: Package) -> Package:
    """The project whose uv.lock and settings hold for it."""
    above = (Package(package.top, str(name)) for name in Path(package.name).parents)
    is_own = (package.folder / "uv.lock").exists()
    return package if is_own else next((it for it in above if "workspace" in it.uv), package)


def find_lock(package: Package) -> Path | None:
    return next(filter(Path.is_file, (workspace_of(package).folder / "uv.lock", package.folder / "pylock.toml")), None)


def read_lock(package: Package, file: Path, python: Python) -> Locked:
    shown = str(file.relative_to(package.top))
    lock = _export(package, file, python) if file.name == "uv.lock" else read_toml(file, shown)
    chosen = {"extras": python.extras, "dependency_groups": (*python.groups, *lock.get("default-groups", ()))}
    vendor = set(map(normalised, python.vendor))
    locked = Locked([], [])

    def select(clause: re.Match[str]) -> str:
        return settled((normalised(clause[1]) in map(normalised, chosen[clause[3]])) != bool(clause[2]))

    try:
        for entry in lock.get("packages", ()):
            name, marker = normalised(entry["name"]), _SELECTION.sub(select, entry.get("marker", ""))
            if "directory" in entry:
                locked.folders.append(_inside(package.top, file.parent / entry["directory"]["path"], shown))
            elif name not in vendor and not ("torch" in vendor and TORCH_S_OWN.fullmatch(name) and name != "triton"):
                locked.lines.extend(_lines(entry, f" ; {marker}" * bool(marker)))
    except (KeyError, TypeError) as error:
        raise UserError(f"{shown} has an entry that is no release, commit, URL or folder: it lacks {error}.") from None
    return locked._replace(lines=list(dict.fromkeys(locked.lines)))


def _export(package: Package, file: Path, python: Python) -> dict[str, Any]:
    import uv

    options = [f"--extra={it}" for it in python.extras] + [f"--group={it}" for it in python.groups]
    options += [f"--project={package.folder}", "--no-default-groups", *(f"--prune={it}" for it in python.vendor)]
    command = [uv.find_uv_bin(), "export", "--frozen", "--offline", "--no-cache", "--format=pylock.toml", *options]
    env = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    if (done := run_program(command, cwd=file.parent, env=env)).status:
        raise UserError(f"cannot read uv.lock: {' '.join(done.errors.decode(errors='replace').split())}")
    return tomllib.loads(done.text)


def _inside(top: Path, folder: Path, shown: str) -> str:
    if (name := os.path.relpath(folder, top)).split("/")[0] == "..":
        raise UserError(f"{shown} needs the folder {name}, which is outside the repository and so does not travel.")
    return name


def _lines(entry: dict[str, Any], marker: str) -> Iterator[str]:
    if origin := entry.get("vcs") or entry.get("archive"):
        url = f"{origin['type']}+{origin['url']}@{origin['commit-id']}" if "vcs" in entry else origin["url"]
        pin = f" @ {url}" + (f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else "")
    else:
        pin = f"=={entry['version']}"
    if (index := entry.get("index", "")).startswith("http") and not _DEFAULT_INDEX.fullmatch(index):
        yield f"--extra-index-url {index}"
    files = [*entry.get("wheels", ()), *filter(None, map(entry.get, ("sdist", "archive")))]
    hashes = [file.get("hashes", {}).get("sha256") for file in files]
    yield f"{entry['name']}{pin}{marker}" + "".join(f" --hash=sha256:{it}" for it in hashes if all(hashes))
