"""Builds the stand-in for Primus-Turbo with no download, and records each build in $DATA_PATH."""

import json
import os
import subprocess
from pathlib import Path
from zipfile import ZipFile

import hipify_torch  # noqa: F401  (the real build needs these too)
import wheel  # noqa: F401

ABOUT = "primus_turbo-1.dist-info"


def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    with Path(os.environ["DATA_PATH"], "builds.jsonl").open("a") as builds:
        print(json.dumps({"env": dict(os.environ)}), file=builds)
    return _write_wheel(wheel_directory)


def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    """Without this, pip would build twice."""
    with ZipFile(Path(metadata_directory, _write_wheel(metadata_directory))) as archive:
        archive.extractall(metadata_directory)
    return ABOUT


def _write_wheel(folder):
    name = "primus_turbo-1-py3-none-any.whl"
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    with ZipFile(Path(folder, name), "w") as archive:
        archive.writestr("primus_turbo.py", f"COMMIT = {commit!r}")
        archive.writestr(f"{ABOUT}/METADATA", "Metadata-Version: 2.1\nName: primus-turbo\nVersion: 1\n")
        archive.writestr(f"{ABOUT}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{ABOUT}/RECORD", f"primus_turbo.py,,\n{ABOUT}/RECORD,,\n")
    return name
