"""The node's end of its connection to the runner."""

from __future__ import annotations

import contextlib
import threading
from typing import Any

from rigrun.node.files import write_all
from rigrun.node.messages import encode

closed = threading.Event()
_descriptor: int | None = None
_writing = threading.Lock()


def use(descriptor: int | None) -> None:
    """A supervisor has no runner to talk to."""
    global _descriptor  # noqa: PLW0603
    _descriptor = descriptor


def send(message: Any) -> None:
    """Work goes on to its end if the runner has gone."""
    if _descriptor is not None:
        line = encode(message)
        with _writing, contextlib.suppress(OSError):
            write_all(_descriptor, line)
