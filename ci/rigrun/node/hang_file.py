"""hang.txt: where a job hung, then its processes, its devices and its stacks."""

from __future__ import annotations

import os
import re
from typing import Iterator, Mapping, NamedTuple, Sequence

from rigrun.node.files import read_text
from rigrun.node.processes import Process
from rigrun.node.status import HOSTNAME
from rigrun.node.tracing import CUT_SHORT
from rigrun.node.wording import ranges

FILE = "hang.txt"
_MOST_PLACES = 5
_CONTAINERS_OWN = 'bash -c read -r -d ""'  # its first process, and the one that watches its input
_FRAMES = 3
_FRAME = re.compile(r'^ +File "(?P<file>.*)", line (?P<line>\d+) in (?P<function>.*)$', re.MULTILINE)
_PY_SPY_FRAME = re.compile(r"^ +(?P<function>\S+) \((?P<file>.*):(?P<line>\d+)\)$", re.MULTILINE)
_THREAD = re.compile(r"^(?=(?:Current thread|Thread) )", re.MULTILINE)


class Seen(NamedTuple):
    process: Process
    depth: int
    state: str
    waits_in: str
    command: str
    rank: str = ""
    path: str = ""
    is_python: bool = False


def render(tree: Sequence[Seen], stacks: Mapping[Process, str], devices: str) -> str:
    tree = [seen if re.fullmatch("[0-9]{1,7}", seen.rank) else seen._replace(rank="") for seen in tree]
    pythons = [seen for seen in tree if seen.is_python]
    parts = [
        "\n".join(_summarize(tree, stacks)),
        "\n".join([f"Processes on {HOSTNAME} (pid, state, what it waits in, command)", *map(_row, tree)]),
        devices and f"Devices\n{devices.strip()}",
        *(f"Stack of {_name(seen)}\n{stacks.get(seen.process) or 'It could not be read.'}" for seen in pythons),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def read_summary(folder: str | os.PathLike[str]) -> list[str]:
    """Its first paragraph, which says where the job hung."""
    return read_text(f"{folder}/{FILE}").partition("\n\n")[0].splitlines()[: _MOST_PLACES + 2]


def _row(seen: Seen) -> str:
    rank = f"[rank {seen.rank}] " if seen.rank else ""
    return f"{seen.process.pid:>8}  {seen.state:<14} {seen.waits_in or '-':<24} {'  ' * seen.depth}{rank}{seen.command}"


def _name(seen: Seen) -> str:
    return f"pid {seen.process.pid}" + f", rank {seen.rank}" * bool(seen.rank)


def _summarize(tree: Sequence[Seen], found: Mapping[Process, str]) -> Iterator[str]:
    """Of the ranks, if there are any, and else of the processes that wait for no child. The odd one out comes first."""
    by_pid = {seen.process.pid: seen for seen in tree}
    parents = {seen.process.parent for seen in tree}
    ranks: dict[str, Seen] = {}
    for seen in sorted(tree, key=lambda seen: (not found.get(seen.process), seen.depth)):
        if seen.rank:
            ranks.setdefault(seen.rank, seen)  # not the shell that started it, nor its data loaders
    others = [seen for pid, seen in by_pid.items() if found.get(seen.process) or pid not in parents]
    others = [seen for seen in others if not seen.command.startswith(_CONTAINERS_OWN)]
    places: dict[str, list[Seen]] = {}
    for seen in ranks.values() or others:
        waiting = f"{seen.command[:80]}: {seen.state}" + f" in {seen.waits_in}" * bool(seen.waits_in)
        places.setdefault(_innermost(found.get(seen.process, "")) or waiting, []).append(seen)
    yield f"Where it hung ({FILE} has the whole record):"
    for place, group in sorted(places.items(), key=lambda item: len(item[1]))[:_MOST_PLACES]:
        numbers = [int(seen.rank) if ranks else seen.process.pid for seen in group]
        yield f"  {'rank' if ranks else 'pid'}{'s' * (len(group) > 1)} {ranges(numbers)}: {place}"
    if len(places) > _MOST_PLACES:
        yield f"  and {len(places) - _MOST_PLACES} more places"


def _innermost(stack: str) -> str:
    """Of the main thread, which faulthandler prints last and py-spy names."""
    if stack.endswith(CUT_SHORT):  # so its last thread is another
        return ""
    threads = [thread for thread in _THREAD.split(stack) if _FRAME.search(thread) or _PY_SPY_FRAME.search(thread)]
    main = next((thread for thread in threads if '"MainThread"' in thread), threads[-1] if threads else "")
    frames = [*_FRAME.finditer(main), *_PY_SPY_FRAME.finditer(main)][:_FRAMES]
    return " < ".join(f"{frame['function']} ({os.path.basename(frame['file'])}:{frame['line']})" for frame in frames)
