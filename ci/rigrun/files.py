"""Replaces a file so that no reader, and no crash, meets half of it."""

import os
import shutil
from pathlib import Path


def rewrite(file: Path, content: bytes) -> None:
    """A link to it, and its mode, stay."""
    file = file.resolve()
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    draft.write_bytes(content)
    if file.exists():
        shutil.copymode(file, draft)
    draft.replace(file)
