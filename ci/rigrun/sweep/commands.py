"""What each subcommand selects, and the rows that it makes of that."""

from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from math import inf
from typing import Any

from msgspec.structs import replace

from rigrun.errors import UserError, suggest
from rigrun.sweep.config import MultiNode, Setup, SingleNode, ladder
from rigrun.sweep.filters import Selection, listed, notice
from rigrun.sweep.rows import Selected, rows_of, shorten

Runners = Mapping[str, Sequence[str]]


def full_sweep(setups: list[Setup], options: Namespace, runners: Runners) -> Iterator[Selected]:
    selection = Selection(setups)
    selection.keep_entries(options, runners)
    nodes = selection.keep_nodes(options.runner_node_filter, runners) if options.runner_node_filter else {}
    selection.keep_values("--seq-lens", options.seq_lens, lambda setup: setup.length_name)
    _keep_within_limits(selection, options)
    invented: set[int] = set()
    lowered: set[int] = set()
    for setup in selection.setups:
        item, kind = setup.item, setup.entry.runner
        concurrencies = _limited_concurrencies(item, options)
        invented |= set(concurrencies) - set(item.concurrencies(options.step_size))
        if isinstance(item, SingleNode) and item.ep > (options.max_ep or inf):
            lowered.add(item.ep)
            item = replace(item, ep=options.max_ep)
        yield from rows_of(setup._replace(item=item), concurrencies, nodes.get(kind, [kind]))
    limits = {"--min-conc": options.min_conc, "--max-conc": options.max_conc}
    _tell_invented(" ".join(f"{flag} {limit}" for flag, limit in limits.items() if limit), invented)
    if lowered:
        notice(f"--max-ep {options.max_ep} rewrites rows: their ep of {listed(lowered)} becomes {options.max_ep}.")


def _keep_within_limits(selection: Selection, options: Namespace) -> None:
    def limit(name: str, wanted: Callable[[Any, int], bool], hint: str) -> None:
        if (value := getattr(options, name)) is not None:
            flag = f"--{name.replace('_', '-')} {value}"
            selection.keep(flag, lambda s: wanted(s.item, value), hint if value > 0 else "Give 1 or more.")

    sizes = listed(setup.item.tp for setup in selection.setups if isinstance(setup.item, SingleNode))
    limit("max_tp", lambda item, most: isinstance(item, MultiNode) or item.tp <= most, f"Their tp values: {sizes}.")
    limit("max_ep", lambda item, most: isinstance(item, MultiNode) or most > 0, "")
    highest = max(max(setup.item.concurrencies()) for setup in selection.setups)
    limit("min_conc", lambda item, least: 0 < least <= max(item.concurrencies()), f"The highest is {highest}.")
    limit("max_conc", lambda _, most: most > 0, "")


def _limited_concurrencies(item: SingleNode | MultiNode, options: Namespace) -> list[int]:
    """The limits move the ends of a single-node range, and otherwise filter."""
    values = item.concurrencies(options.step_size)
    least, most = options.min_conc or 1, options.max_conc or max(values)
    if isinstance(item, SingleNode) and item.conc_start and item.conc_end:
        return ladder(min(max(item.conc_start, least), most), min(item.conc_end, most), options.step_size)
    return [conc for conc in values if least <= conc <= most] or [most]


def _tell_invented(flags: str, values: set[int]) -> None:
    if values:
        notice(f"{flags} invents concurrencies that the rows' configs do not have: {listed(values)}.")


def runner_model_sweep(setups: list[Setup], options: Namespace, runners: Runners) -> Iterator[Selected]:
    selection = Selection(setups)
    selection.keep_entries(options, runners)
    nodes = selection.keep_nodes(options.runner_node_filter or "", runners)
    selection.keep(
        "runner-model-sweep", lambda setup: setup.length_name == "1k1k", "It needs entries with 1k1k lengths."
    )
    invented: set[int] = set()
    for _, group in groupby(selection.setups, lambda setup: setup.key):
        candidates = list(group)
        setup = min((setup for setup in candidates if setup.lengths is candidates[0].lengths), key=_smoke_rank)
        item = setup.item
        start = item.conc_start if isinstance(item, SingleNode) else None
        conc = (start or min(item.concurrencies())) if options.conc is None else options.conc
        invented |= {options.conc} - {None, *item.concurrencies()}
        for selected in rows_of(setup, [conc], nodes[setup.entry.runner]):
            shorten(selected.row)
            yield selected
    _tell_invented(f"--conc {options.conc}", invented)


def _smoke_rank(setup: Setup) -> float:
    item = setup.item
    return -item.tp if isinstance(item, SingleNode) else min(item.conc_list, default=inf)


def named_configs(setups: list[Setup], options: Namespace, _: Runners) -> Iterator[Selected]:
    by_key = defaultdict(list)
    for setup in setups:
        by_key[setup.key].append(setup)
    keys = dict.fromkeys(key for word in options.config_keys for key in _keys_that_fit(word, list(by_key)))
    selection = Selection([setup for key in keys for setup in by_key[key]])
    if options.runner_node_filter:
        notice("test-config ignores --runner-node-filter.")

    def concurrencies(setup: Setup) -> list[int]:
        return [conc for conc in setup.item.concurrencies() if not options.conc or conc in options.conc]

    if options.conc:
        offered = {conc for setup in selection.setups for conc in setup.item.concurrencies()}
        hint = f"Their concurrencies: {listed(offered)}."
        selection.keep(f"--conc {' '.join(map(str, options.conc))}", concurrencies, hint)
        if absent := set(options.conc) - offered:
            notice(f"--conc {listed(absent)} selects nothing. {hint}")
    for setup in selection.setups:
        yield from rows_of(setup, concurrencies(setup), [setup.entry.runner])


def _keys_that_fit(word: str, keys: list[str]) -> list[str]:
    is_pattern = "*" in word or "?" in word
    if not (found := [key for key in keys if (fnmatchcase(key, word) if is_pattern else key == word)]):
        raise UserError(f"--config-keys {word} fits no key. {suggest(word, keys)}")
    return found


COMMANDS = {"full-sweep": full_sweep, "runner-model-sweep": runner_model_sweep, "test-config": named_configs}
