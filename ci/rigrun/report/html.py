"""Makes one offline page of a shell and the files in page/."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

_PAGE = Path(__file__).with_name("page")


def filled(shell: str, data: object, slots: Mapping[str, Iterable[bytes]]) -> Iterator[bytes]:
    """Fills each `<!--slot-->` of the shell: with the data, with what `slots` has, or with the file of that name."""
    for number, part in enumerate(re.split(rb"<!--(\S+)-->", (_PAGE / shell).read_bytes())):
        if number % 2 == 0:
            yield part
        elif part == b"data":
            yield msgspec.json.encode(data).replace(b"<", rb"\u003c")  # so that no text can end the script
        else:
            name = part.decode()
            yield from slots[name] if name in slots else [(_PAGE / name).read_bytes()]
