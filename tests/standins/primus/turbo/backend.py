"""Builds the stand-in for Primus-Turbo with no download, and records each build in $DATA_PATH."""

import json
import os
from pathlib import Path
from zipfile import ZipFile


def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    build = {"env": dict(os.environ), "requirements": Path("requirements.txt").read_text()}
    with Path(os.environ["DATA_PATH"], "builds.jsonl").open("a") as builds:
        print(json.dumps(build), file=builds)
    return _write_wheel(wheel_directory)


def prepare_metadata_for_build_editable(metadata_directory, config_settings=None):
    """Without this, pip would build twice."""
    with ZipFile(Path(metadata_directory, _write_wheel(metadata_directory))) as wheel:
        wheel.extractall(metadata_directory)
    return "primus_turbo-1.dist-info"


def _write_wheel(folder):
    name = "primus_turbo-1-py3-none-any.whl"
    with ZipFile(Path(folder, name), "w") as wheel:
        wheel.writestr("primus_turbo.pth", str(Path.cwd()))
        wheel.writestr("primus_turbo-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: primus-turbo\nVersion: 1\n")
        wheel.writestr("primus_turbo-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("primus_turbo-1.dist-info/RECORD", "")
    return name
