"""A file becomes flat <testsuite> elements. A large file comes in pieces, so memory does not grow with it."""

import stat
from collections.abc import Iterator
from copy import deepcopy
from itertools import count, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from lxml import etree

from .clean import chunks
from .write import Element, xml_text

MAX_BYTES = 4 << 30
MAX_DEPTH = 1000
PIECE_BYTES = 1 << 20

_NAME_PARTS = 8  # of enclosing suites, in a nested suite's name
_CONTAINERS = ("testsuites", "testsuite")
_OF_A_SUITE = ("properties", "error", "failure")
_CONTINUED = "rigrun-continued"  # marks the pieces of one suite
# huge_tree admits captured output over 10 MB. It is safe because no entity is ever expanded.
_OPTIONS: dict[str, Any] = {"resolve_entities": False, "huge_tree": True, "remove_comments": True, "remove_pis": True}
_PARSER = etree.XMLParser(**_OPTIONS)
_TOO_DEEP = etree.XPath(f"{'/*' * 10} and {'/*' * (MAX_DEPTH + 1)}")  # each step costs, even if nothing is left
_FIRST_CASES = etree.XPath("descendant-or-self::*/testcase[1]")


class UnreadableError(Exception):
    """The file is no evidence of anything; the message says why."""


class Piece(NamedTuple):
    """A suite, or a part of a large one, with all its cases as children and no suite inside it."""

    element: Element
    suite_id: str  # the same for all parts of a suite, and on every reading of the file
    root_name: str
    hollow: bool  # the whole suite has no case, not even in a suite inside it
    is_whole: bool


def size_of(path: Path) -> int:
    try:
        status = path.stat()
    except OSError as error:
        raise UnreadableError(f"cannot be read: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableError("is not a regular file")
    if status.st_size > MAX_BYTES:
        raise UnreadableError(f"is larger than the limit of {MAX_BYTES >> 30} GiB")
    return status.st_size


def pieces(path: Path) -> Iterator[Piece]:
    ids = map(str, count())
    try:
        with path.open("rb") as file:
            for root in _trees(file, ids):
                yield from _flatten(root, path.stem, ids)
    except OSError as error:
        raise UnreadableError(f"cannot be read: {error.strerror}") from None
    except etree.XMLSyntaxError as error:
        too_deep = "Excessive depth" in error.msg
        raise (_too_deep() if too_deep else UnreadableError(f"is cut short or is not XML: {error.msg}")) from None


def _trees(file: IO[bytes], ids: Iterator[str]) -> Iterator[Element]:
    """The whole document, or for a large one a series of documents that together hold all of it."""
    content = chunks(file, PIECE_BYTES)
    chunk, following = next(content, b"").lstrip(), next(content, b"")
    if not following:
        if not chunk:
            raise UnreadableError("is empty")
        yield _checked(etree.fromstring(chunk, _PARSER))
        return
    parser = etree.XMLPullParser(["start"], tag=[f"{{*}}{tag}" for tag in _CONTAINERS], **_OPTIONS)
    parser.feed(chunk)
    started: list[Any] = [element for _, element in parser.read_events()]
    if not started:
        raise UnreadableError("is not JUnit: it does not start with <testsuites> or <testsuite>")
    root = started[0].getroottree().getroot()
    while following:
        yield _take_finished(_checked(root), ids)
        parser.feed(following)
        list(parser.read_events())  # or the parser keeps every suite alive
        following = next(content, b"")
    yield _checked(parser.close())


def _checked(root: Element) -> Element:
    if _local(root) not in _CONTAINERS:
        raise UnreadableError(f"is not JUnit: its root is <{_local(root)}>, not <testsuites> or <testsuite>")
    doctype: Any = root.getroottree().docinfo.internalDTD
    if doctype is not None and (doctype.entities() or next(root.iter(etree.Entity), None) is not None):
        raise UnreadableError("has entities of its own, which are never expanded")
    if _TOO_DEEP(root):
        raise _too_deep()
    return root


def _too_deep() -> UnreadableError:
    return UnreadableError(f"is nested deeper than the limit of {MAX_DEPTH} elements")


def _local(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _take_finished(root: Element, ids: Iterator[str]) -> Element:
    """Move all that the parser has finished into a tree of its own. Only a last child can still be open."""
    source = root
    taken = target = root.makeelement(root.tag)
    while True:
        source.set(_CONTINUED, source.get(_CONTINUED) or next(ids))
        target.attrib.update(source.items())
        # Every piece of a suite needs the suite's properties, so they also stay behind.
        target.extend([deepcopy(child) if child.tag == "properties" else child for child in list(source)[:-1]])
        if not len(source) or _local(source[-1]) not in _CONTAINERS:
            return taken
        source = source[-1]
        target = etree.SubElement(target, source.tag)


def _flatten(root: Element, file_name: str, ids: Iterator[str]) -> Iterator[Piece]:
    if root.tag.startswith("{"):
        for element in root.iter():
            element.tag = _local(element)
        etree.cleanup_namespaces(root)
    holders = _holders(root)
    names = [_full_name(holder) or xml_text(file_name) for holder in holders]
    hollow = [not holder.get(_CONTINUED) and next(holder.iter("testcase"), None) is None for holder in holders]
    root_name = root.get("name", "")
    suites = [_detached(holder, alone=len(holders) == 1) for holder in reversed(holders)]  # inner ones first
    for suite, name, is_hollow in zip(reversed(suites), names, hollow, strict=True):
        suite.tag, suite.tail = "testsuite", None
        suite.set("name", name)
        continued = str(suite.attrib.pop(_CONTINUED, ""))
        yield Piece(suite, continued or next(ids), root_name, is_hollow, is_whole=not continued)


def _holders(root: Element) -> list[Element]:
    """All that stand for a suite, in the file's order."""
    parents = {case.getparent() for case in _FIRST_CASES(root)}  # type: ignore[union-attr]
    return [
        element
        for element in root.iter(*_CONTAINERS, *{parent.tag for parent in parents})  # type: ignore[union-attr]
        if element in parents
        or element.tag == "testsuite"
        or (element.tag == "testsuites" and (not len(element) or any(it.tag in _OF_A_SUITE for it in element)))
    ]


def _detached(holder: Element, *, alone: bool) -> Element:
    if holder.tag == "testcase":  # it holds subtests, and itself stays a case of its own suite
        suite = holder.makeelement("testsuite")
        suite.extend(holder.findall("testcase"))
        return suite
    if not alone and (parent := holder.getparent()) is not None:
        parent.remove(holder)
    return holder


def _full_name(holder: Element) -> str:
    outer = [suite.get("name") for suite in islice(holder.iterancestors("testsuite"), _NAME_PARTS)]
    return " / ".join(filter(None, [*reversed(outer), holder.get("name")]))
