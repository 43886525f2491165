"""Pins loose requirements so that they fit a vendor's image. uv cannot see the image, so it is told of it."""

from __future__ import annotations

import zipfile
from importlib import metadata
from pathlib import Path
from typing import Mapping

from rigrun.node.venv_packages import parse, satisfies


def describe_image(image: Mapping[str, metadata.Distribution], vendor: set[str], folder: Path) -> list[str]:
    """Options for `uv pip compile` in the folder's parent, which then writes `pins.txt` into the folder.

    It prefers the image's versions, and picks the torchvision that goes with the vendor's torch.
    """
    (folder / "pins.txt").write_text("".join(f"{name}=={package.version}\n" for name, package in image.items()))
    needs = [need for name in vendor for need in parse(image[name].requires or ())]
    bounds = [f"{name}=={image[name].version}" for name in vendor]
    bounds += [f"{need.name}{need.specifier}" for need in needs if satisfies(image.get(need.name), need)]
    (folder / "bounds.txt").write_text("\n".join(bounds))
    for name in vendor:  # no index need have the vendor's build
        _write_empty_wheel(folder, name.replace("-", "_"), image[name].version)
    options = ["--find-links", folder.name, "--constraints", f"{folder.name}/bounds.txt"]
    options += [f"--no-emit-package={name}" for name in vendor]
    return [*options, "--output-file", f"{folder.name}/pins.txt", "--no-header", "--no-annotate", "--quiet"]


def _write_empty_wheel(folder: Path, name: str, version: str) -> None:
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel.writestr(f"{name}-{version}.dist-info/METADATA", text)
