"""Builds a venv, and the template of the layer that each job gets over it.

It runs on the cluster's interpreter, so it uses only the standard library of Python 3.8.
"""

from __future__ import annotations

import compileall
import functools
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path
from typing import Callable

from rigrun.node.files import remove
from rigrun.node.uv_settings import for_uv, pip_settings
from rigrun.node.venv_notes import BACKEND, CONSTRAINT, EXCLUDED, OVERRIDE, UNLOCKED, WANTED, noted
from rigrun.node.venv_packages import (
    IMAGE_PATH,
    check_against_image,
    let_pip_uninstall,
    modules_of,
    normalised,
    packages_on,
    parse,
    put_editables_first,
    satisfies,
    sit_on,
    site_packages,
    spare_packages,
)
from rigrun.node.venv_resolve import describe_image

# Valid both as sh and as Python: runs the script with the interpreter beside it, wherever that folder is copied.
RELOCATABLE = "#!/bin/sh\n'''exec' \"${0%/*}/python\" \"$0\" \"$@\"\n' '''\n"

SH_HEADER = rb"#!/bin/sh\n'''exec' .*python.*\n' '''\n"  # installers write this when the path is long or has spaces


def call(*command: str | Path, env: dict[str, str] | None = None) -> None:
    if status := subprocess.call(command, env=env):
        sys.exit(status)


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def install(entry: Path, own_python: str, uv: str, uv_version: str, *vendor: str) -> None:
    venv, template = entry / "venv", entry / "template"
    find_pip = ("-I", "-c", "import pip; print(pip.__path__[0])")
    pips = ((python, output_of(python, *find_pip)) for python in (sys.executable, own_python) if python)
    pip_python, pip = next((pair for pair in pips if pair[1]), ("", ""))
    if not pip:
        sys.exit(f"rigrun: {sys.executable} has no pip")
    for folder in (venv, template, entry / "tools", entry / "backend"):
        remove(str(folder))
    if not uv:
        call(pip_python, "-m", "pip", "install", "--quiet", "--target", entry / "tools", f"uv=={uv_version}")
        uv = str(entry / "tools/bin/uv")
    make_venv = (uv, "venv", "--quiet", "--no-project", "--no-python-downloads", "--python", sys.executable)
    call(*make_venv, venv)
    call(*make_venv, "--relocatable", template)

    if vendor:
        (entry / "vendor.txt").write_text("".join(f"{name}=={metadata.version(name)}\n" for name in vendor))
        modules = {module for name in vendor for module in modules_of(metadata.distribution(name))}
        (entry / "vendor-modules.txt").write_text("\n".join(sorted(modules)))
        for folder in (venv, template):
            (folder / "pip.conf").write_text(f"[global]\nconstraint = {(entry / 'vendor.txt').as_uri()}\n")
    sys.path.append(str(Path(pip).parent))
    if (entry / "requirements.txt").read_text().strip():
        install_requirements(entry, uv, pip_settings(pip_python), set(map(normalised, vendor)))
    remove(str(entry / "tools"))

    if not (site_packages(venv) / "pip").exists():
        # Compiled now, or the first job that calls pip would write into the finished venv.
        compileall.compile_dir(shutil.copytree(pip, site_packages(venv) / "pip"), quiet=2)
    for name in ("pip", "pip3", "pip{}.{}".format(*sys.version_info)):
        write_script(venv / "bin" / name, "run_module", "pip")
    sit_on(venv, site.getsitepackages() if vendor else [])
    sit_on(template, [str(site_packages(venv))])
    put_editables_first(template)
    let_pip_uninstall(template)


def install_requirements(entry: Path, uv: str, settings: dict[str, str], vendor: set[str]) -> None:
    lines = (entry / "requirements.txt").read_text().splitlines()
    (entry / "tools").mkdir(exist_ok=True)
    options, env = for_uv(settings, "\n".join(lines), entry / "tools")
    # Through a hard link, a write into the venv would reach uv's cache, and every later venv.
    options += ["--python", str(entry / "venv"), "--link-mode", "copy", "--directory", str(entry)]
    env.setdefault("UV_COMPILE_BYTECODE", "1")

    def uv_pip(*words: str, **lists: list[str]) -> None:
        """Each list is given as a file. uv splits those options at spaces, so it gets names relative to the entry."""
        for name, listed in lists.items():
            (entry / f"tools/{name}.txt").write_text("\n".join(listed))
        files = [f"--{name}=tools/{name}.txt" for name, listed in lists.items() if listed]
        call(uv, "pip", *words, *options, *files, env=env)

    rules = {"constraints": noted(CONSTRAINT, lines), "overrides": noted(OVERRIDE, lines)}
    image = packages_on(IMAGE_PATH) if vendor else {}
    if vendor:
        install_over_image(entry, lines, image, vendor, functools.partial(uv_pip, **rules))
        wanted = parse(noted(WANTED, lines))
        pins = parse(line.partition(" --hash")[0] for line in lines)
        if spare := sorted(spare_packages(packages_on([site_packages(entry / "venv")]), image, wanted, pins)):
            print("rigrun: the image's own packages satisfy the requirements without", *spare, flush=True)
            call(uv, "pip", "uninstall", "--quiet", "--python", entry / "venv", *spare, env=env)
    else:
        uv_pip("install", "--requirements=requirements.txt", excludes=noted(EXCLUDED, lines), **rules)
    # Beside the venv, so that what builds the project neither disturbs its pins nor stands in for a missing one.
    has = {**image, **packages_on([site_packages(entry / "venv")])}
    has.pop("setuptools", None)  # projects ask for any, and mean a recent one
    needed = (it for it in parse(noted(BACKEND, lines)) if it.name not in vendor)
    if tools := [str(it) for it in needed if not satisfies(has.get(it.name), it)]:
        uv_pip("install", "--quiet", "--target=backend", requirements=[*_options(lines), *tools], excludes=[*vendor])


def _options(lines: list[str]) -> list[str]:
    return [line for line in lines if line.startswith("-")]


def install_over_image(
    entry: Path,
    lines: list[str],
    image: dict[str, metadata.Distribution],
    vendor: set[str],
    uv_pip: Callable[..., None],
) -> None:
    pins = parse(line.partition(" --hash")[0] for line in lines)
    wanted, excluded = parse(noted(WANTED, lines)), noted(EXCLUDED, lines)
    for need in [*wanted, *pins]:
        if need.name in vendor and not satisfies(image[need.name], need):
            version = image[need.name].version
            if need in (wanted or pins):
                sys.exit(f"rigrun: the requirements ask for {need}, but the image has {version}")
            print(f"rigrun: the image's {need.name} {version} stays, in place of the lock's {need}", flush=True)
    if UNLOCKED in lines:
        uv_pip("compile", "requirements.txt", *describe_image(image, vendor, entry / "tools"), excludes=excluded)
        lines = [*_options(lines), *(entry / "tools/pins.txt").read_text().splitlines()]
        pins = parse(lines)
    present = [pin.name for pin in pins if not pin.extras and satisfies(image.get(pin.name), pin)]
    uv_pip("install", requirements=[*lines, ""], excludes=[*vendor, *present, *excluded])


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


if __name__ == "__main__":
    if sys.argv[1] == "install":
        install(Path(sys.argv[2]), *sys.argv[3:])
    else:
        seal(Path(sys.argv[2]), *sys.argv[3:])
