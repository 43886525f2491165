"""What a test needs from outside the project. Lacking it is a skip, or a failure under `.ci/run`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
SHARED = PROJECT.parent / "shared"


def lacking(what):
    if os.environ.get("RIGRUN_TESTS_NEED_EVERYTHING"):
        pytest.fail(f"needs {what}", pytrace=False)
    pytest.skip(f"needs {what}", allow_module_level=True)


def need_program(name):
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") or lacking(f"the program {name}")


def need_shared(path):
    return SHARED / path if (SHARED / path).exists() else lacking(f"../shared/{path}")


def need_root():
    if os.geteuid():
        lacking("root")


def need_namespaces(*options):
    """The `unshare` command that makes them."""
    command = [need_program("unshare"), *options]
    if subprocess.run([*command, "true"], capture_output=True, check=False).returncode:
        lacking(f"the right to run unshare {' '.join(options)}")
    return command


def need_python_3_8():
    """`.ci/run` puts one beside the tests' own interpreter."""
    pyenv = Path.home().glob(".pyenv/versions/3.8*/bin/python3.8")
    for python in filter(None, [Path(sys.executable).with_name("python3.8"), *pyenv, shutil.which("python3.8")]):
        if Path(python).exists() and not subprocess.run([python, "-V"], capture_output=True, check=False).returncode:
            return str(Path(python).resolve())
    return lacking("Python 3.8")
