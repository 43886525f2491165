"""Finishes a job's `pip uninstall`, which passes over what the job's layer sits on. A copy runs as that pip exits.

From then on the layer sits on folders of links, without those to the package's files.
"""

from __future__ import annotations

import os
import re
import sys
import sysconfig
from ast import literal_eval
from importlib import metadata
from pathlib import Path

_BENEATH = "~beneath.pth"


def _names(words: list[str]) -> list[str]:
    files = re.findall(r"(?m)^(?:-y?r|--requirement)[=\n]?(.+)", "\n".join(words))
    lines = [*words, *(line for file in files for line in Path(file).read_text("utf-8-sig").splitlines())]
    return re.findall(r"(?m)^\s*(\w[\w.-]*)", "\n".join(lines))


def _sat_on(folder: Path) -> list[Path]:
    text = (folder / _BENEATH).read_text()
    return [Path(literal_eval(found)) for found in re.findall(r"addsitedir\((.*)\)", text)]


def _views(layer: Path) -> list[Path]:
    """Of the venv, and of the image that it sits on."""
    views, folders = Path(sys.prefix, "beneath"), _sat_on(layer)
    if views.exists():
        return folders
    views.mkdir()
    links = {views / str(number): folder for number, folder in enumerate([*folders, *_sat_on(folders[0])])}
    for link, folder in links.items():
        link.symlink_to(folder)
    _unlink(views / "0", _BENEATH)
    (layer / _BENEATH).write_text("".join(f"import site; site.addsitedir({str(link)!a})\n" for link in links))
    return list(links)


def _unlink(view: Path, name: str) -> None:
    """Each link on the way becomes a folder of links first, so that nothing is removed through one."""
    folders = [view / above for above in reversed(Path(name).parents)]
    for link in filter(os.path.islink, folders):
        target = link.resolve()
        link.unlink()
        link.mkdir()
        for entry in set(os.listdir(target)) - {"__pycache__"}:
            (link / entry).symlink_to(target / entry)
    (view / name).unlink(missing_ok=True)
    for folder in reversed(folders[1:]):  # an empty one could still be imported
        if folder.is_dir() and not os.listdir(folder):
            folder.rmdir()


def _uninstall(name: str, layer: Path) -> None:
    if not any(metadata.distributions(name=name)):
        return
    for view in _views(layer):
        for package in list(metadata.distributions(name=name, path=[str(view)])):
            print(f"rigrun: {name} {package.version} is gone from this job's venv")
            for file in package.files or ():
                if ".." not in file.parts and not file.is_absolute():
                    _unlink(view, str(file))
                elif file.parent.name == "bin":
                    Path(sys.prefix, "bin", file.name).unlink(missing_ok=True)


if __name__ == "_uninstall" and "pip._internal.commands.uninstall" in sys.modules:
    for each in _names(sys.argv[sys.argv.index("uninstall") + 1 :]):
        _uninstall(each, Path(sysconfig.get_path("purelib")))
