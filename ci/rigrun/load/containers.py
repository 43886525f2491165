"""The `containers` block of a cluster. docs/containers.md describes each key."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct


def _mount(text: str) -> str:
    if not re.fullmatch(r"/[^:\n]*:/[^:\n]*(:[\w,+]+)?", text):
        raise ValueError(
            f"'{text}' is not a mount: write /HOST:/CONTAINER or /HOST:/CONTAINER:ro, with no other colon."
        )
    return text


def _run_options(text: str) -> str:
    """Of a job, as shell words."""
    for word in shlex.split(text):
        if re.fullmatch(_TAKEN_OPTIONS, word.partition("=")[0]):
            raise ValueError(f"'{word}' cannot be among them: rigrun starts, names and ends the job's container.")
        if word.partition("=")[0] == "--gpus":
            raise ValueError(f"'{word}' would reach other jobs' devices. Say how many it needs, as in 'devices: 2'.")
    return text


_TAKEN_OPTIONS = r"-i?[dt][dit]*|--(detach|tty|pty|name|container-name|entrypoint|restart|rm|help|usage|version)"
Engine = Literal["docker", "podman", "enroot", "apptainer"]
RunOptions = Annotated[str, _run_options]


class Containers(Struct, frozen=True, kw_only=True, omit_defaults=True):
    engine: Engine
    options: tuple[str, ...] = ()
    run_options: tuple[str, ...] = ()
    mounts: tuple[Annotated[str, _mount], ...] = ()
    images: str | None = None

    def __post_init__(self) -> None:
        if self.images is not None and (self.command or not self.images.startswith("/")):
            raise ValueError("'images' is the full path of a folder, and only for enroot and apptainer.")
        refused = r"-i?[dt][dit]*|--(detach|tty)(=true)?" if self.command else "--pty(=.*)?"
        if any(re.fullmatch(refused, word) for word in self.run_options):
            raise ValueError("'run_options' cannot detach or ask for a terminal: rigrun must see the container end.")

    @property
    def command(self) -> tuple[str, ...]:
        """Of an engine that keeps images and containers itself. Empty for those that run image files."""
        return (self.engine, *self.options) if self.engine in ("docker", "podman") else ()

    def mounted_from(self, path: str) -> str | None:
        """Where a container's path is on the host, if one of the mounts holds it."""
        sources = {Path(target): source for source, target, *_ in (mount.split(":") for mount in self.mounts)}
        target = next((place for place in (Path(path), *Path(path).parents) if place in sources), None)
        return str(sources[target] / Path(path).relative_to(target)) if target else None
