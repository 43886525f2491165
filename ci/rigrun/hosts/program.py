"""The node program as it travels: one zipapp, named after its content."""

import functools
import hashlib
import io
import os
import shlex
import sys
from pathlib import Path

from rigrun import node

_PACKAGE = Path(node.__file__).parent
_MAIN = b"from rigrun.node.__main__ import main\n\nmain()\n"
_IN_PLACE = "import sys; sys.path.append(sys.argv.pop(1)); from rigrun.node.__main__ import main; main()"


def own_python() -> str:
    """Outside its venv, which a job that outlives the run may not find any more."""
    return str(getattr(sys, "_base_executable", sys.executable))


def confined(*words: str) -> list[str]:
    """A command for this machine. All that it starts ends with it, or with a killed runner."""
    return local_command("confine", str(os.getpid()), *words)


def local_command(*arguments: str) -> list[str]:
    """Runs the node program on this machine, from the installed package."""
    return [sys.executable, "-IS", "-X", "utf8", "-c", _IN_PLACE, str(_PACKAGE.parents[1]), *arguments]


@functools.cache
def _files() -> dict[str, bytes]:
    paths = sorted(f"{parent}/{name}" for parent, _, names in os.walk(_PACKAGE) for name in names)
    sources = {path.removeprefix(f"{_PACKAGE.parents[1]}/"): path for path in paths if path.endswith((".py", ".sh"))}
    return {"__main__.py": _MAIN, "rigrun/__init__.py": b""} | {
        name: Path(path).read_bytes() for name, path in sources.items()
    }


@functools.cache
def file_name() -> str:
    content = b"".join(b"%s\0%s\0" % (name.encode(), text) for name, text in _files().items())
    return f"{hashlib.sha256(content).hexdigest()[:20]}.pyz"


@functools.cache
def zipapp() -> bytes:
    import zipfile

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in _files().items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def store_here(path: str) -> None:
    if not Path(path).exists():
        from rigrun.node.install import store

        store(zipapp(), path)


def start_script(root: str, stated_python: str | None, *, is_here: bool) -> bytes:
    """For `bash -s`. In braces, it runs whole or not at all, and leaves the rest of the input to the program."""
    values = {
        "stated": stated_python or "",
        "own": own_python() if is_here else "",
        "root": root,
        "name": file_name(),
        "installer": _files()["rigrun/node/install.py"].decode(),
    }
    assignments = "".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items())
    return os.fsencode(f"{{\n{assignments}{Path(__file__).with_name('start.sh').read_text()}}}\n")
