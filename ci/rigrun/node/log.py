"""A log of an attempt. Output is masked before it is stored."""

from __future__ import annotations

import os
from typing import Iterable

from rigrun.node.files import write_all
from rigrun.node.masking import Masker


class Log:
    def __init__(self, path: str, secrets: Iterable[str], *, echoes: bool = False) -> None:
        self.is_broken = False
        self._descriptors = [os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666), *[1] * echoes]
        self._masker = Masker(secrets)

    def close(self) -> None:
        os.close(self._descriptors[0])

    def write(self, piece: bytes, *, is_last: bool = False) -> None:
        masked = self._masker.feed(piece, is_last=is_last)
        try:
            for descriptor in self._descriptors:
                write_all(descriptor, masked)
        except OSError:
            self.is_broken = True
