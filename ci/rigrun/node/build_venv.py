"""Builds a venv, and the template of the layer that each job gets over it.

It runs on the cluster's interpreter, so it uses only the standard library of Python 3.8, and pip's `packaging`.
"The image" is that interpreter's own packages, on which a venv with `vendor` sits.
"""

from __future__ import annotations

import ast
import compileall
import contextlib
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

UV_FOR_PIP = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
    "timeout": "UV_HTTP_TIMEOUT",
    "default-timeout": "UV_HTTP_TIMEOUT",
}
# Valid both as sh and as Python: runs the script with the interpreter beside it, wherever that folder is copied.
RELOCATABLE = "#!/bin/sh\n'''exec' \"${0%/*}/python\" \"$0\" \"$@\"\n' '''\n"

SH_HEADER = rb"#!/bin/sh\n'''exec' .*python.*\n' '''\n"  # installers write this when the path is long or has spaces

IMAGE_PATH = tuple(sys.path)
WANTED = "# wanted: "  # starts the lines of requirements.txt that the lock was made from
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


def call(*command: str | Path, env: dict[str, str] | None = None) -> None:
    if status := subprocess.call(command, env=env):
        sys.exit(status)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def site_packages(venv: Path) -> Path:
    return next(venv.glob("lib/*/site-packages"))


def sit_on(venv: Path, folders: list[str]) -> None:
    lines = [f"import site; site.addsitedir({folder!a})\n" for folder in folders]
    (site_packages(venv) / "~beneath.pth").write_text("".join(lines))


def pip_settings(python: str) -> dict[str, str]:
    """uv reads none of pip's settings, so ask pip for them."""
    listed = [line.partition("=") for line in output_of(python, "-I", "-m", "pip", "config", "list").splitlines()]
    return {
        key[len(section) :]: ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for key, _, value in listed
        if key.startswith(section)
    }


def install(entry: Path, own_python: str, uv: str, uv_version: str, *vendor: str) -> None:
    venv, template = entry / "venv", entry / "template"
    find_pip = ("-I", "-c", "import pip; print(pip.__path__[0])")
    pips = ((python, output_of(python, *find_pip)) for python in (sys.executable, own_python) if python)
    pip_python, pip = next((pair for pair in pips if pair[1]), ("", ""))
    if not pip:
        sys.exit(f"rigrun: {sys.executable} has no pip")
    for folder in (venv, template, entry / "tools"):
        shutil.rmtree(folder, ignore_errors=True)
    if not uv:
        call(pip_python, "-m", "pip", "install", "--quiet", "--target", entry / "tools", f"uv=={uv_version}")
        uv = str(entry / "tools/bin/uv")
    make_venv = (uv, "venv", "--quiet", "--no-project", "--no-python-downloads", "--python", sys.executable)
    call(*make_venv, venv)
    call(*make_venv, "--relocatable", template)

    if vendor:
        (entry / "vendor.txt").write_text("".join(f"{name}=={metadata.version(name)}\n" for name in vendor))
        for folder in (venv, template):
            (folder / "pip.conf").write_text(f"[global]\nconstraint = {(entry / 'vendor.txt').as_uri()}\n")
    sys.path.append(str(Path(pip).parent))
    if (entry / "requirements.txt").read_text().strip():
        install_requirements(entry, uv, pip_settings(pip_python), has_vendor=bool(vendor))
    shutil.rmtree(entry / "tools", ignore_errors=True)

    if not (site_packages(venv) / "pip").exists():
        # Compiled now, or the first job that calls pip would write into the finished venv.
        compileall.compile_dir(shutil.copytree(pip, site_packages(venv) / "pip"), quiet=2)
    for name in ("pip", "pip3", "pip{}.{}".format(*sys.version_info)):
        write_script(venv / "bin" / name, "run_module", "pip")
    sit_on(venv, site.getsitepackages() if vendor else [])
    sit_on(template, [str(site_packages(venv))])


def for_uv(settings: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """The options and the environment with which uv looks for packages where pip would."""
    env = {UV_FOR_PIP[key]: " ".join(value.split()) for key, value in settings.items() if key in UV_FOR_PIP}
    env["UV_FIND_LINKS"] = ",".join(settings.get("find-links", "").split())
    env = {**os.environ, **{name: value for name, value in env.items() if value and not is_uv_set(name)}}
    options = ["--index-strategy", "unsafe-best-match"]
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        options.append("--no-index")
    return options, env


def install_requirements(entry: Path, uv: str, settings: dict[str, str], *, has_vendor: bool) -> None:
    options, env = for_uv(settings)
    options += ["--python", str(entry / "venv"), "--compile-bytecode"]
    # uv splits these options at spaces, so it gets names relative to the entry.
    command = [uv, "pip", "install", "--directory", str(entry), "--requirements", "requirements.txt", *options]
    if not has_vendor:
        call(*command, env=env)
        return
    lines = (entry / "requirements.txt").read_text().splitlines()
    pins = parse(line.partition(" --hash")[0] for line in lines)
    wanted = parse(line[len(WANTED) :] for line in lines if line.startswith(WANTED))
    image = packages_on(IMAGE_PATH)
    present = [pin.name for pin in pins if not pin.extras and satisfies(image.get(pin.name), pin)]
    (entry / "excluded.txt").write_text((entry / "vendor.txt").read_text() + "\n".join(present))
    call(*command, "--excludes", "excluded.txt", env=env)
    if spare := sorted(spare_packages(packages_on([site_packages(entry / "venv")]), image, wanted, pins)):
        print("rigrun: the image's own packages satisfy the requirements without", *spare, flush=True)
        call(uv, "pip", "uninstall", "--quiet", "--python", entry / "venv", *spare, env=env)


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


def is_uv_set(name: str) -> bool:
    return name.startswith("UV_") and name in os.environ


def write_script(path: Path, runner: str, target: str) -> None:
    path.unlink(missing_ok=True)
    path.write_text(f"{RELOCATABLE}import runpy\nrunpy.{runner}({target!a}, run_name='__main__')\n")
    path.chmod(0o755)


def is_python_script(program: Path) -> bool:
    if not program.is_file() or not os.access(program, os.R_OK):
        return False
    with program.open("rb") as file:
        return bool(re.match(SH_HEADER + rb"|#!.*python.*\n", file.read(4096)))


def use_plain_header(script: Path) -> None:
    """To Python the sh header is a second docstring, after which `from __future__` is an error."""
    text = script.read_bytes()
    if not script.is_symlink() and (header := re.match(SH_HEADER, text)):
        script.write_bytes(b"#!/usr/bin/env python\n" + text[header.end() :])


def seal(entry: Path, *vendor: str) -> None:
    venv, template = entry / "venv", entry / "template"
    packages = check_against_image(venv, vendor) if vendor else packages_on([site_packages(venv)])
    for program in sorted((venv / "bin").iterdir()):
        if not (template / "bin" / program.name).exists():
            if is_python_script(program):
                use_plain_header(program)
                write_script(template / "bin" / program.name, "run_path", str(program))
            else:
                (template / "bin" / program.name).symlink_to(program)
    # The vendor's torchrun, too, must start the layer's interpreter, or it would not see the venv.
    for program in Path(sysconfig.get_path("scripts")).glob("*") if vendor else ():
        if not (template / "bin" / program.name).exists() and is_python_script(program):
            write_script(template / "bin" / program.name, "run_path", str(program))
    # Every job copies the template, and runs in bash.
    for unused in [*template.glob("bin/*activate.*"), template / "bin/activate_this.py", template / ".lock"]:
        unused.unlink(missing_ok=True)
    versions = {"python": sys.version.split()[0], **{name: package.version for name, package in packages.items()}}
    Path(os.environ["JOB_DIR"], "packages.json").write_text(json.dumps(versions, indent=1, sort_keys=True))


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
    if faults:
        sys.exit("\n".join(f"rigrun: {fault}" for fault in faults))
    return {**showing, **own}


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


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


if __name__ == "__main__":
    if sys.argv[1] == "install":
        install(Path(sys.argv[2]), *sys.argv[3:])
    else:
        seal(Path(sys.argv[2]), *sys.argv[3:])
