"""A row's job is named after its config entry and its shape, such as kimik2.5-int4-mi300x-vllm_8k1k_tp8_conc4."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from .readers._rows import SIDES, Row, concurrencies, is_multi_node

_ENTRY_FIELDS = ("image", "model", "model-prefix", "precision", "framework")
_SIZES = {"pp": "pp", "dcp-size": "dcp", "pcp-size": "pcp", "ep": "ep"}


class Names:
    def __init__(self, entries: dict[str, Any]) -> None:
        self._items: dict[tuple[Any, ...], dict[str, list[tuple[str, Row]]]] = defaultdict(dict)
        for key, entry in entries.items():
            items = [(entry.get("runner"), {"spec-decoding": "none"} | item) for item in _search_space(entry)]
            if items:
                self._items[tuple(map(entry.get, _ENTRY_FIELDS))][key] = items

    def of(self, row: Row, runner_type: str) -> str:
        workers = [(f"{row[side]['num-worker']}x", row[side]) for side in SIDES] if is_multi_node(row) else [("", row)]
        offload = row.get("kv-offload-backend") or {"name": row.get("kv-offloading", "none")}
        parts = [
            self._key(row, runner_type),
            _lengths(row) if "isl" in row else row.get("scenario-type"),
            *(f"{count}{_layout(it)}" for count, it in workers if count != "0x"),
            row.get("spec-decoding"),
            offload.get("name") if isinstance(offload, dict) else offload,
            f"conc{'x'.join(map(str, concurrencies(row)))}",
            row["runner"] != runner_type and row["runner"],
        ]
        return "_".join(part for part in parts if part and part != "none")

    def _key(self, row: Row, runner_type: str) -> str:
        """A row does not name its entry, so take the one with the item that is most like it."""

        def likeness(candidate: tuple[str, Row]) -> tuple[bool, ...]:
            runner, item = candidate
            listed = set(concurrencies(row)) <= set(item.get("conc-list") or ())
            return runner == runner_type, item["spec-decoding"] == row.get("spec-decoding"), _agree(item, row), listed

        entries = self._items[tuple(map(row.get, _ENTRY_FIELDS))]
        fallback = "-".join((row["model-prefix"], row["precision"], runner_type, row["framework"]))
        if len(entries) < 2:
            return next(iter(entries), fallback)
        return max(entries, key=lambda key: max(map(likeness, entries[key])))


def _search_space(value: Any) -> Iterator[Row]:
    if isinstance(value, dict):
        yield from value.get("search-space", ())
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _search_space(inner)


def _agree(stated: Any, actual: Any) -> bool:
    if isinstance(stated, dict) and isinstance(actual, dict):
        return all(_agree(value, actual[key]) for key, value in stated.items() if key in actual)
    return bool(stated == actual)


def _lengths(row: Row) -> str:
    isl, osl = row["isl"], row["osl"]
    return f"{isl}_{osl}" if isl % 1024 or osl % 1024 else f"{isl // 1024}k{osl // 1024}k"


def _layout(workers: Row) -> str:
    sizes = "".join(f"-{label}{workers[key]}" for key, label in _SIZES.items() if int(workers.get(key) or 1) > 1)
    return f"tp{workers['tp']}{sizes}{'-dpa' if workers.get('dp-attn') else ''}"
