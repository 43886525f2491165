"""Reads an attempt's folder for the runner. A small one travels with the news of its end, which saves an rsync."""

from __future__ import annotations

import base64
import os
import stat
from typing import NamedTuple

from rigrun.node.files import walk

_MOST_BYTES = 1 << 18
_MOST_FILES = 200


class File(NamedTuple):
    path: str
    mode: int
    modified_ns: int
    content: str = ""  # base64


def read_small_folder(folder: str) -> list[File] | None:
    """None if it is for rsync to bring: it is large, or holds more than readable files and folders."""
    files: list[File] = []
    room = _MOST_BYTES
    try:
        for path, about in walk(folder):
            content = b""
            if stat.S_ISREG(about.st_mode) and about.st_size <= room:
                content = read_part(f"{folder}/{path}", 0, room + 1)  # on NFS, its size may be out of date
                room -= len(content)
            elif not stat.S_ISDIR(about.st_mode):
                return None
            files.append(File(path, about.st_mode, about.st_mtime_ns, base64.b64encode(content).decode()))
            if len(files) > _MOST_FILES or room < 0:
                return None
    except FileNotFoundError:
        return None if os.path.exists(folder) else []
    except OSError:
        return None
    return files


def read_part(path: str, offset: int, most: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        return file.read(most)
