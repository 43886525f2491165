"""The rows of the matrix. Their keys, and the order of those, are what InferenceX's workflows read."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import to_builtins

from rigrun.sweep.config import MultiNode, Setup, Workers

Row = dict[str, Any]
_TEMPLATE_TOKENS = 200
_SMOKE_MODEL_LENGTH = 2048
_EVAL_GROUP = ("model", "runner", "framework", "precision", "spec-decoding", "dp-attn")


class Selected(NamedTuple):
    """A row, and what it does not say of itself."""

    row: Row
    key: str  # of its config entry
    runner_type: str  # the row's `runner` may be a node of this type


def is_multi_node(row: Row) -> bool:
    return "prefill" in row


def rows_of(setup: Setup, concurrencies: list[int], runners: Sequence[str]) -> Iterator[Selected]:
    """A multi-node row holds all its concurrencies, a single-node row one."""
    each: list[Any] = [concurrencies] if setup.entry.multinode else concurrencies
    return (Selected(_row(setup, conc, runner), setup.key, setup.entry.runner) for conc in each for runner in runners)


def shorten(row: Row) -> None:
    """To the form that only tries a model on a node."""
    row |= {"max-model-len": _SMOKE_MODEL_LENGTH, "exp-name": f"{row['model-prefix']}_test"}
    if is_multi_node(row):
        for side in ("prefill", "decode"):
            row[side].setdefault("additional-settings", [])
    else:
        for key in ("conc", "max-model-len", "exp-name", "disagg", "run-eval"):
            row[key] = row.pop(key)


def mark_evals(rows: Iterable[Row]) -> None:
    """In each group of single-node 1k8k rows: those of the highest concurrency, at the least and the greatest tp."""
    groups: dict[tuple[Any, ...], list[Row]] = defaultdict(list)
    for row in rows:
        if not is_multi_node(row) and (row["isl"], row["osl"]) == (1024, 8192):
            groups[tuple(row[key] for key in _EVAL_GROUP)].append(row)
    for group in groups.values():
        for extreme in (min, max):
            tp = extreme(row["tp"] for row in group)
            conc = max(row["conc"] for row in group if row["tp"] == tp)
            for row in group:
                row["run-eval"] |= (row["tp"], row["conc"]) == (tp, conc)


def _row(setup: Setup, conc: int | list[int], runner: str) -> Row:
    _, entry, lengths, item = setup
    load = {"conc": conc, "max-model-len": lengths.isl + lengths.osl + _TEMPLATE_TOKENS}
    decoding = {"spec-decoding": item.spec_decoding}
    shape: Row
    if isinstance(item, MultiNode):
        shape = {**decoding, "prefill": _workers(item.prefill), "decode": _workers(item.decode), **load}
    else:
        shape = {"tp": item.tp, **load, "ep": item.ep, "dp-attn": item.dp_attn, **decoding}
    return {
        "image": entry.image,
        "model": entry.model,
        "model-prefix": entry.model_prefix,
        "precision": entry.precision,
        "framework": entry.framework,
        "runner": runner,
        "isl": lengths.isl,
        "osl": lengths.osl,
        **shape,
        "exp-name": f"{entry.model_prefix}_{setup.length_name}",
        "disagg": entry.disagg,
        "run-eval": False,
    }


def _workers(workers: Workers) -> Row:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in to_builtins(workers).items()}
