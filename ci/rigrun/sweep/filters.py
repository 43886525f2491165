"""Narrowing setups one flag at a time, so that an empty selection can name the flag that emptied it."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import eq
from typing import Any

from rigrun.errors import UserError, suggest
from rigrun.sweep.config import Setup

_SHOWN = 20


def notice(text: str) -> None:
    sys.stderr.write(f"rigrun: {text}\n")


def listed(values: Iterable[Any]) -> str:
    distinct = sorted(set(values))
    return ", ".join(map(str, distinct[:_SHOWN])) + ", ..." * (len(distinct) > _SHOWN)


class Selection:
    def __init__(self, setups: list[Setup]) -> None:
        self.setups = setups
        self._applied: list[str] = []

    def keep(self, flag: str, wanted: Callable[[Setup], object], hint: str) -> None:
        if not (kept := [setup for setup in self.setups if wanted(setup)]):
            after = f" after {' '.join(self._applied)}" if self._applied else ""
            raise UserError(f"{flag} leaves no rows{after}. {hint}")
        self.setups = kept
        self._applied.append(flag)

    def keep_values(
        self,
        flag: str,
        asked: Sequence[str] | None,
        value_of: Callable[[Setup], str],
        fits: Callable[[str, str], bool] = eq,
    ) -> None:
        if not asked:
            return
        values = sorted({value_of(setup) for setup in self.setups})
        unmatched = [word for word in asked if not any(fits(value, word) for value in values)]
        hint = _nearest(unmatched[0], values) if unmatched else ""
        self.keep(" ".join([flag, *asked]), lambda setup: any(fits(value_of(setup), word) for word in asked), hint)
        for word in unmatched:
            notice(f"{flag} {word} selects nothing. {_nearest(word, values)}")

    def keep_entries(self, options: Any, runners: Mapping[str, Sequence[str]]) -> None:
        for kind in options.runner_type or ():
            if kind not in runners:
                raise UserError(f"--runner-type {kind} is not in the runner file. {suggest(kind, runners)}")
        self.keep_values("--model-prefix", options.model_prefix, lambda setup: setup.key, str.startswith)
        self.keep_values("--runner-type", options.runner_type, lambda setup: setup.entry.runner)
        self.keep_values("--precision", options.precision, lambda setup: setup.entry.precision)
        self.keep_values("--framework", options.framework, lambda setup: setup.entry.framework)
        if options.single_node != options.multi_node:
            flag, other = ("--multi-node", "single") if options.multi_node else ("--single-node", "multi")
            self.keep(flag, lambda setup: setup.entry.multinode == options.multi_node, f"All are {other}-node.")

    def keep_nodes(self, text: str, runners: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        """Returns each runner type's nodes whose name holds the text."""
        nodes = {setup.entry.runner: runners.get(setup.entry.runner, ()) for setup in self.setups}
        chosen = {kind: [node for node in names if text in node] for kind, names in nodes.items()}
        if text:
            hint = _nearest(text, sorted({node for names in nodes.values() for node in names}))
            self.keep(f"--runner-node-filter {text}", lambda setup: chosen[setup.entry.runner], hint)
        return chosen


def _nearest(word: str, values: Sequence[str]) -> str:
    from difflib import SequenceMatcher

    def likeness(value: str) -> float:
        return max(SequenceMatcher(None, word.lower(), part.lower()).ratio() for part in (value, value[: len(word)]))

    return f"Nearest values: {', '.join(sorted(values, key=likeness, reverse=True)[:5]) or 'none'}."
