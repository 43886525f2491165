"""A requirements file becomes one text of exact pins, which is all that a venv is built from."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from rigrun.errors import UserError

_PIN = re.compile(r"[\w.-]+ *(\[[\w., -]*\])? *===? *[\w.!+-]+ *(;.*| --hash.*)?")
_FIXED_URL = re.compile(r"([\w.-]+ *(\[[\w., -]*\])? *@ *)?\w[\w+]*://\S+(\.whl|\.tar\.gz|@[0-9a-f]{40})(#\S+)?( .*)?")
_INDEX_OPTION = re.compile(r"(-i|--index-url|--extra-index-url|--no-index|--only-binary|--no-binary)\b.*")
_PATH_OPTION = re.compile(r"(-r|--requirement|-f|--find-links)[ =]+(.+)")


def read_requirements(file: Path, including: tuple[Path, ...] = ()) -> str:
    if file in including:
        raise UserError(f"{file} includes itself.")
    return "\n".join(_pin(line, file, number, including) for number, line in _lines(file))


def read_wanted(lock: Path) -> list[str]:
    """What the `.in` file that a lock is made from asks for. Nothing if other files have a say: the lock then binds."""
    source = lock.with_suffix(".in")
    lines = [line for _, line in _lines(source) if not _INDEX_OPTION.fullmatch(line)] if source.is_file() else []
    return [] if any(line.startswith("-") for line in lines) else lines


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        content = file.read_bytes()
        text = content.decode(json.detect_encoding(content))
    except (OSError, UnicodeError) as error:
        raise UserError(f"cannot read the requirements in {file}: {getattr(error, 'strerror', error)}.") from None
    pending = ""
    for number, line in enumerate([*text.splitlines(), ""], 1):
        pending += re.sub(r"(^|\s)#.*", "", line).strip().replace("\t", " ")
        if pending.endswith("\\"):
            pending = pending[:-1] + " "
        elif pending:
            yield number, pending
            pending = ""


def _pin(line: str, file: Path, number: int, including: tuple[Path, ...]) -> str:
    if _PIN.fullmatch(line) or _FIXED_URL.fullmatch(line) or _INDEX_OPTION.fullmatch(line):
        return line
    if option := _PATH_OPTION.fullmatch(line):
        path = (file.parent / option[2]).resolve()
        if option[1] in ("-r", "--requirement"):
            return read_requirements(path, (*including, file))
        return line if "://" in line else f"--find-links {path.as_uri()}"
    if line.endswith(".whl"):
        return _local_wheel((file.parent / line).resolve(), f"{file}:{number}")
    raise UserError(f"{file}:{number}: '{line}' is not an exact pin. Write it as name==version.")


def _local_wheel(wheel: Path, place: str) -> str:
    """A wheel that is built again keeps its name, so its content is part of the pin."""
    if not wheel.is_file():
        raise UserError(f"{place}: there is no wheel at {wheel}.")
    with wheel.open("rb") as content:
        return f"{wheel.as_uri()}  # sha256 {hashlib.file_digest(content, 'sha256').hexdigest()}"
