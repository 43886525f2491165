"""Installs the folder that it is in, editable and under the folder's name, with no download."""

from pathlib import Path
from zipfile import ZipFile


def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name = Path.cwd().name
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 3.9.0.dev0\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        "RECORD": "",
    }
    path = Path(wheel_directory, f"{name}-3.9.0.dev0-py3-none-any.whl")
    with ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.pth", str(Path.cwd()))
        for file, text in files.items():
            wheel.writestr(f"{name}-3.9.0.dev0.dist-info/{file}", text)
    return path.name
