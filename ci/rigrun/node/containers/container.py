"""A job's image, and how its cluster runs one."""

from __future__ import annotations

from typing import NamedTuple, Sequence


class Container(NamedTuple):
    image: str
    workdir: str | None
    engine: str
    options: Sequence[str]
    run_options: Sequence[str]
    mounts: Sequence[str]
    writable: Sequence[str]
    passed_on: Sequence[str]  # patterns of the host's variables
    images: str  # the folder that keeps imported images
    is_import_only: bool = False
    stated_image: str = ""  # once `image` is settled

    @property
    def command(self) -> list[str]:
        return [self.engine, *self.options]
