"""A requirements file becomes one text of exact pins, which is all that a venv is built from."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from rigrun.command_log import without_credentials
from rigrun.errors import UserError
from rigrun.node.venv_notes import CONSTRAINT
from rigrun.node.venv_packages import normalised

_NAMED = re.compile(r"(?P<name>[\w.-]+) *(?:\[[\w., -]*\])? *(?P<versions>[<>=!~][^;]*?)? *(?P<rest>;.*| --hash.*)?")
_EXACT = re.compile(r"===? *[\w.!+-]+")
_URL = re.compile(r"(?:[\w.-]+ *(?:\[[\w., -]*\])? *@ *)?(?P<url>\w[\w+]*://\S+?)(?:;? .*)?")
_COMMIT = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
_ARCHIVE = re.compile(r"/(?:archive|tarball|zipball|get|snapshot|tar\.gz|zip)[/.]")  # that a forge makes on request
_RELEASE = re.compile(r"\.whl$|-v?\d[^/]*\.(?:tar\.(?:gz|bz2|xz)|tgz|zip)$")
_INDEX_OPTION = re.compile(
    r"(-i|--index-url|--extra-index-url|--no-index|--only-binary|--no-binary|--trusted-host|--use-feature)\b.*"
    r"|--pre|--prefer-binary|--require-hashes"
)
_PATH_OPTION = re.compile(r"(--requirement|--constraint|--find-links|-[rcf])[ =]*(.+)")


class _Line(NamedTuple):
    text: str
    file: Path
    number: int
    is_constraint: bool


def read_requirements(file: Path) -> str:
    lines = list(_with_includes(file, (), is_constraint=False))
    constraints = (_NAMED.fullmatch(line.text) for line in lines if line.is_constraint)
    pinned = {
        normalised(named["name"]): named["versions"]
        for named in constraints
        if named and _EXACT.fullmatch(named["versions"] or "") and ";" not in (named["rest"] or "")
    }
    return "\n".join(_pin(line, pinned) for line in lines)


def read_lines(file: Path) -> list[str]:
    """Pins or not, with those of the files that it includes."""
    return [CONSTRAINT * line.is_constraint + line.text for line in _with_includes(file, (), is_constraint=False)]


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


def _with_includes(file: Path, including: tuple[Path, ...], *, is_constraint: bool) -> Iterator[_Line]:
    if file in including:
        raise UserError(f"{file} includes itself.")
    for number, text in _lines(file):
        option = _PATH_OPTION.fullmatch(text)
        if not option or option[1] in ("-f", "--find-links"):
            yield _Line(text, file, number, is_constraint)
        elif "://" in option[2]:
            raise UserError(f"{file}:{number}: a file at a URL can change. Keep a copy of it beside this one.")
        else:
            path, constrains = (file.parent / option[2]).resolve(), option[1] in ("-c", "--constraint")
            yield from _with_includes(path, (*including, file), is_constraint=is_constraint or constrains)


def _pin(line: _Line, pinned: dict[str, str]) -> str:
    """`pinned` has the exact versions that constraints give."""
    text, place = line.text, f"{line.file}:{line.number}"
    prefix = CONSTRAINT * line.is_constraint
    if _INDEX_OPTION.fullmatch(text):
        return text
    if option := _PATH_OPTION.fullmatch(text):
        return text if "://" in text else f"--find-links {(line.file.parent / option[2]).resolve().as_uri()}"
    if found := _URL.fullmatch(text):
        if not (_is_fixed(found["url"]) or " --hash" in text):
            advice = "Name a full commit hash or a released file, or add #sha256=... to the URL."
            raise UserError(f"{place}: '{without_credentials(text)}' is not an exact pin. {advice}")
        return prefix + text
    if text.endswith(".whl"):
        return prefix + _local_wheel((line.file.parent / text).resolve(), place)
    if named := _NAMED.fullmatch(text):
        if line.is_constraint or _EXACT.fullmatch(named["versions"] or ""):
            return prefix + text
        if version := pinned.get(normalised(named["name"])):
            rest = named["rest"] or ""
            return f"{text.removesuffix(rest).rstrip()}{',' * bool(named['versions'])}{version} {rest}".rstrip()
    raise UserError(f"{place}: '{text}' is not an exact pin. Write it as name==version.")


def _is_fixed(url: str) -> bool:
    """A branch or a tag can move, and so can its archive."""
    address, _, fragment = url.partition("#")
    if "+" in address.partition("://")[0]:  # such as git+https
        return bool(re.search(f"@{_COMMIT}$", address))
    path = "/" + address.partition("?")[0].split("/", 3)[-1]
    if re.search(r"\bsha(?:256|384|512)=[0-9a-fA-F]{64}", fragment) or re.search(rf"[/=@]{_COMMIT}\b", address):
        return True
    return bool(_RELEASE.search(path)) and (path.endswith(".whl") or not _ARCHIVE.search(path))


def _local_wheel(wheel: Path, place: str) -> str:
    """A wheel that is built again keeps its name, so its content is part of the pin."""
    if not wheel.is_file():
        raise UserError(f"{place}: there is no wheel at {wheel}.")
    with wheel.open("rb") as content:
        return f"{wheel.as_uri()}  # sha256 {hashlib.file_digest(content, 'sha256').hexdigest()}"
