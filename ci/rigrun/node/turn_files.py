"""What a compared attempt adds to its folder: a folder for each turn, and a line each way after each pair."""

from __future__ import annotations

import os
import time

from rigrun.node.files import read_text, write_text
from rigrun.node.places import with_place

BASELINE, CANDIDATE = "baseline", "candidate"
MORE, ENOUGH = "more", "enough"


def sides_of(pair: int) -> tuple[str, str]:
    """They take turns to go first, so that a steady drift cancels out."""
    return (BASELINE, CANDIDATE) if pair % 2 else (CANDIDATE, BASELINE)


def turn_folder(folder: str, pair: int, side: str) -> str:
    return f"{folder}/turns/{pair:02}-{side}"


def turn_works(work: str) -> dict[str, str]:
    """The job's own name is hexadecimal. At one path, a JIT's cache might serve both one build."""
    return {BASELINE: with_place(work, "s"), CANDIDATE: with_place(work, "t")}


def announce(folder: str, pair: int) -> None:
    write_text(f"{folder}/pairs", f"{pair}\n", os.O_APPEND)


def wait_for_pair(folder: str, pair: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while read_text(f"{folder}/pairs").count("\n") < pair:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def answer(folder: str, pair: int, word: str) -> None:
    write_text(f"{folder}/answers", f"{pair} {word}\n", os.O_APPEND)


def read_answers(folder: str) -> dict[int, str]:
    return {int(pair): word for pair, word in map(str.split, read_text(f"{folder}/answers").split("\n")[:-1])}
