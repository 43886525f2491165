"""Stores the zipapp that arrives on standard input, and prints where. It is sent as text, and so imports no neighbour.

zipimport keeps no bytecode, so this adds it. Otherwise each batch job would compile the whole program again.
"""

from __future__ import annotations

import io
import marshal
import os
import sys
import tempfile
import zipfile
from importlib.util import MAGIC_NUMBER

_UNCHECKED_BYTECODE = MAGIC_NUMBER + b"\1" + bytes(11)  # the header of PEP 552


def with_bytecode(archive: bytes) -> bytes:
    content = io.BytesIO(archive)
    with zipfile.ZipFile(content, "a") as program:
        for name in program.namelist():
            if name.endswith(".py"):
                code = compile(program.read(name), name, "exec", dont_inherit=True)
                program.writestr(f"{name}c", _UNCHECKED_BYTECODE + marshal.dumps(code))
    return content.getvalue()


def store(archive: bytes, path: str) -> None:
    """Only its owner can change it, and it appears whole or not at all."""
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path))
    try:
        with open(descriptor, "wb") as file:
            file.write(archive)
        os.replace(draft, path)
    except OSError:
        os.unlink(draft)
        raise


def main(path: str) -> None:
    size = int(sys.stdin.buffer.readline())
    archive = sys.stdin.buffer.read(size)
    if len(archive) != size:
        sys.exit("the node program did not arrive whole")
    archive = with_bytecode(archive)
    try:
        store(archive, path)
    except OSError:  # `doctor` must still be able to say what is wrong with the root, and `clean` to make room in it
        path = os.path.join(tempfile.mkdtemp(prefix="rigrun-node-"), os.path.basename(path))
        store(archive, path)
    print(path)


if __name__ == "__main__":
    main(sys.argv[1])
