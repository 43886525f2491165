"""Fits a venv's packages to the image, which is the packages of this interpreter, that a venv with `vendor` sits on.

Requirements are parsed by pip's own copy of `packaging`, as the standard library has none.
"""

from __future__ import annotations

import contextlib
import json
import re
import site
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from rigrun.node.shell import read_script

IMAGE_PATH = tuple(sys.path)
# Many packages ship such a folder by accident, and nothing imports it from outside.
STRAY_MODULES = {"benchmark", "benchmarks", "build", "docs", "examples", "scripts", "test", "tests", "tools"}
# Prints sys.path, and the file that each module would come from. Within a namespace package, each of its modules.
LOCATE = """
import importlib.util, json, pkgutil, sys
finders = [module for name, module in sys.modules.items() if name.startswith("__editable__")]
mapped = [name for finder in finders for name in getattr(finder, "MAPPING", ())]
names, files = sys.argv[1:], {}
for name in names:
    try:
        spec = importlib.util.find_spec(name)
    except Exception:
        spec = None
    files[name] = spec and spec.origin
    if spec and not spec.origin:
        names += [found.name for found in pkgutil.iter_modules(spec.submodule_search_locations or [], name + ".")]
        names += [inner for inner in mapped if inner.startswith(name + ".")]
print("", json.dumps([sys.path, files]), sep="\\n")
"""


def spare_packages(
    locked: Mapping[str, metadata.Distribution],
    image: Mapping[str, metadata.Distribution],
    wanted: list[Any],
    pins: list[Any],
) -> set[str]:
    """The installed packages whose version in the image will do, and those that only they needed."""
    implied = {need.name for _, need in needs_of(wanted, {**image, **locked})}
    by_url = {name for name, package in locked.items() if package.read_text("direct_url.json")}
    roots = [*wanted, *(pin for pin in pins if pin.name not in implied), *parse(by_url)]
    kept = (locked.keys() & image.keys()) - by_url
    while True:
        chosen = {**image, **{name: package for name, package in locked.items() if name not in kept}}
        needs = list(needs_of(roots, chosen))
        unmet = [(user, need) for user, need in needs if not satisfies(chosen.get(need.name), need)]
        too_old = {need.name for _, need in unmet if satisfies(locked.get(need.name), need)} & kept
        if not (given_up := too_old or {user for user, need in unmet if need.name in locked} & kept):
            return kept | (locked.keys() - {need.name for _, need in needs})
        kept -= given_up


def check_against_image(venv: Path, vendor: Iterable[str]) -> dict[str, metadata.Distribution]:
    """Exits if the venv and the image spoil each other. Returns the packages that a job will import."""
    sys.path.append(str(site_packages(venv)))  # for its pip
    image = packages_on(IMAGE_PATH)
    sit_on(venv, [])
    own = packages_on(locate(venv, [])[0])
    modules = {module: name for name, package in own.items() for module in modules_of(package)}
    alone = locate(venv, modules)[1]
    sit_on(venv, site.getsitepackages())
    real = locate(venv, alone)[1]

    covered = {module for module, file in alone.items() if file}
    hidden = {name for name, package in image.items() if name in own or modules_of(package) <= covered}
    if replaced := [name for name in map(normalised, vendor) if name in hidden]:
        sys.exit(f"rigrun: the venv's set-up replaced the cluster's own {', '.join(replaced)}")
    faults = [
        f"the venv's {modules[module.partition('.')[0]]} is shadowed: `import {module}` finds {real[module]}."
        " If it is an editable install, use a plain one."
        for module, file in alone.items()
        if real[module] and real[module] != file
    ]
    showing = {name: package for name, package in image.items() if name not in hidden}
    faults += [
        f"the venv's {need.name} {own[need.name].version} breaks the image's {name} {package.version},"
        f" which needs {need.name}{need.specifier}. The image has {image[need.name].version}."
        for name, package in showing.items()
        for need in parse(package.requires or ())
        if need.name in own and satisfies(image.get(need.name), need) and not satisfies(own[need.name], need)
    ]
    faults += [
        f"the venv's {name} {package.version} needs {need}, but the image has {image[need.name].version}."
        for name, package in own.items()
        for need in parse(package.requires or ())
        if need.name in map(normalised, vendor) and not _nearly_satisfies(image[need.name], need)
    ]
    if faults:
        sys.exit("\n".join(f"rigrun: {fault}" for fault in faults))
    return {**showing, **own}


def site_packages(venv: Path) -> Path:
    return next(venv.glob("lib/*/site-packages"))


def sit_on(venv: Path, folders: list[str]) -> None:
    lines = [f"import site; site.addsitedir({folder!a})\n" for folder in folders]
    (site_packages(venv) / "~beneath.pth").write_text("".join(lines))


def put_editables_first(venv: Path) -> None:
    """After the job's own .pth files, and before the one of `sit_on`."""
    (site_packages(venv) / "_editables_first.py").write_text(read_script("editables_first.py"))
    line = 'import sys; getattr(sys.meta_path[-1], "__name__", "") == "PathFinder" or __import__("_editables_first")\n'
    (site_packages(venv) / "~above.pth").write_text(line)


def let_pip_uninstall(layer: Path) -> None:
    (site_packages(layer) / "_uninstall.py").write_text(read_script("uninstall.py"))
    line = 'import sys; "uninstall" in sys.argv and __import__("atexit").register(__import__, "_uninstall")\n'
    (site_packages(layer) / "~uninstall.pth").write_text(line)


def locate(venv: Path, modules: Iterable[str]) -> tuple[list[str], dict[str, str | None]]:
    output = subprocess.check_output([venv / "bin/python", "-I", "-c", LOCATE, *modules], text=True)
    path, files = json.loads(output.splitlines()[-1])  # a .pth file may print too
    return path, files


def modules_of(package: metadata.Distribution) -> set[str]:
    """Its top-level modules. Some editable installs list none, so then the one of its own name."""
    stated = (package.read_text("top_level.txt") or "").split()
    names = stated or re.findall(r"(?m)^(\w+)(?:/|\.py,|\.[\w.-]*so,)", package.read_text("RECORD") or "")
    found = {name for name in names if name.isidentifier() and not name.startswith("__")} - STRAY_MODULES
    return found or {normalised(package.metadata["Name"]).replace("-", "_")}


def packages_on(path: Iterable[str | Path]) -> dict[str, metadata.Distribution]:
    """By name. Of two copies, the one that comes first."""
    found = reversed(list(metadata.distributions(path=list(map(str, path)))))
    return {normalised(name): package for package in found if (name := package.metadata["Name"])}


def needs_of(roots: list[Any], packages: Mapping[str, metadata.Distribution]) -> Iterator[tuple[str, Any]]:
    """Every requirement that the roots lead to, with the package that states it."""
    pending, seen = [("", root) for root in roots], set()
    for user, need in pending:
        yield user, need
        for extra in ("", *need.extras):
            if need.name in packages and (need.name, extra) not in seen:
                seen.add((need.name, extra))
                pending += [(need.name, inner) for inner in parse(packages[need.name].requires or (), extra)]


def parse(lines: Iterable[str], extra: str = "") -> list[Any]:
    """The lines that are requirements and apply here."""
    requirements = []
    for line in lines:
        with contextlib.suppress(ValueError):
            requirement = import_module("pip._vendor.packaging.requirements").Requirement(line)
            if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
                requirement.name = normalised(requirement.name)
                requirements.append(requirement)
    return requirements


def satisfies(package: metadata.Distribution | None, requirement: Any) -> bool:
    with contextlib.suppress(ValueError):  # a version that is not PEP 440's
        if package and not requirement.url:
            return not requirement.specifier or bool(requirement.specifier.contains(package.version, prereleases=True))
    return False


def _nearly_satisfies(package: metadata.Distribution, requirement: Any) -> bool:
    """Vendors build from a commit before a release, and call that such as 2.9.0a0+git."""
    release = re.match(r"\d+(\.\d+)*", package.version)
    return satisfies(package, requirement) or bool(release and requirement.specifier.contains(release[0]))


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
