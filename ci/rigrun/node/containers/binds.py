"""A folder of the host that a container gets."""

from typing import NamedTuple


class Bind(NamedTuple):
    source: str
    target: str
    is_read_only: bool = False
