"""What a test needs from outside the project. Lacking it is a skip, or a failure under `.ci/run`."""

import os
import shutil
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
