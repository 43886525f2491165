"""This process's variables, and which of them go further."""

from __future__ import annotations

import os
import re
from typing import Collection, Iterable, Mapping

from rigrun.node.files import read_text


def parse(text: str) -> dict[str, str]:
    """From `NAME=VALUE` entries that each end with a NUL."""
    return dict(entry.partition("=")[::2] for entry in text.split("\0") if entry.find("=") > 0)


# In the C locale, Python adds LC_CTYPE to `os.environ`.
ORIGINAL: Mapping[str, str] = parse(read_text("/proc/self/environ")) or dict(os.environ)


def select(env: Mapping[str, str], patterns: Iterable[str], but: Collection[str] = ()) -> dict[str, str]:
    """The variables whose names fit a pattern, in which `*` is the one wildcard."""
    fits = re.compile("|".join(patterns).replace("*", ".*")).fullmatch
    return {name: value for name, value in env.items() if fits(name) and name not in but}


def inherit(patterns: Iterable[str], withheld: Collection[str] = ()) -> dict[str, str]:
    return select(ORIGINAL, patterns, withheld)
