"""Moves sources to other commits. Only the 40 digits change, so a file keeps its comments and layout."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from rigrun.errors import UserError, suggest
from rigrun.files import rewrite
from rigrun.load.document import Place
from rigrun.pin.stated import Stated, following, read_text
from rigrun.stage.mirror import Mirror


class Move(NamedTuple):
    source: str
    place: Place
    old: str
    new: str


def plan_moves(options: list[str], suites: list[Stated]) -> list[Move]:
    """Each option is NAME=@REF, or NAME for the tip of the default branch."""
    refs: dict[str, str] = {}
    for option in options:
        name, equals, ref = option.partition("=")
        if (equals and not ref.removeprefix("@")) or name in refs:
            raise UserError(f"--source '{option}' must be NAME=@REF or NAME, once for each name.")
        refs[name] = ref.removeprefix("@") or "HEAD"
    return [move for name, ref in refs.items() for move in _moves_of(name, ref, suites)]


def _moves_of(name: str, ref: str, suites: list[Stated]) -> list[Move]:
    having = [(suite, suite.spec.sources[name]) for suite in suites if name in suite.spec.sources]
    if not having:
        known = sorted({name for suite in suites for name in suite.spec.sources})
        raise UserError(f"--source: there is no source '{name}'. {suggest(name, known)}")
    pinned = [(suite, source) for suite, source in having if source.commit]
    if not pinned:
        source = having[0][1]
        nature = following(source) if source.url else f"is the same as {source.like or source.path}"
        raise UserError(f"the source '{name}' has no 'commit' to move: it {nature}.")
    if len({source.url for _, source in pinned}) > 1:
        names = ", ".join(suite.name for suite, _ in pinned)
        raise UserError(f"'{name}' is not the same repository in all of {names}. Choose with --suite.")
    new = Mirror(pinned[0][1].url).fetch(ref)
    return sorted({Move(name, suite.place_of(name, "commit"), str(source.commit), new) for suite, source in pinned})


def apply_moves(moves: list[Move]) -> None:
    edits: dict[Path, dict[int, str]] = {}
    for move in moves:
        start, in_file = _start_of(move), edits.setdefault(move.place.file, {})
        if in_file.setdefault(start, move.new) != move.new:
            raise UserError(f"{move.place}: sources that share this commit cannot move to different ones.")
    for file, in_file in edits.items():
        text, encoding = read_text(file)
        moved = text
        for start, commit in in_file.items():
            moved = moved[:start] + commit + moved[start + len(commit) :]
        if moved != text:
            rewrite(file, moved.encode(encoding, "surrogateescape"))


def _start_of(move: Move) -> int:
    """Where the digits are, which for an alias is at its anchor."""
    text, _ = read_text(move.place.file)
    # The Python loader counts characters as `text` does, but allows no tab between tokens.
    document = yaml.compose(text.replace("\t", " "), yaml.SafeLoader)
    found = [
        (owner, digits.start())
        for owner, key, value in _pairs(document, "")
        if key.value == "commit" and key.start_mark.line + 1 == move.place.line
        for digits in re.compile(move.old, re.IGNORECASE).finditer(text, value.start_mark.index, value.end_mark.index)
    ]
    starts = {start for owner, start in found if owner == move.source} or {start for _, start in found}
    if len(starts) != 1:
        raise UserError(f"{move.place}: cannot tell which text is the commit of '{move.source}'. Edit it by hand.")
    return starts.pop()


def _pairs(node: yaml.Node | None, owner: str) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
    """Every key and value, with the key that their mapping is under."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield owner, key, value
            yield from _pairs(value, key.value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _pairs(item, owner)
