"""Forks a process that has threads."""

from __future__ import annotations

import os
import sys
from typing import Any


def fork() -> int:
    """The child has only this thread, so it would wait for ever for an import that another had begun."""
    pid = os.fork()
    if not pid:
        machinery: Any = sys.modules["_frozen_importlib"]
        for name in list(machinery._module_locks):
            if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False):
                del sys.modules[name]
        machinery._module_locks.clear()
    return pid
