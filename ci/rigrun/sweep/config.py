"""Config and runner files, checked whole and flattened to one `Setup` for each item of a search space."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Struct

from rigrun.load.convert import Where, convert
from rigrun.load.document import Mapping, Null, Place, read_document
from rigrun.load.values import Count, Image, Name, Positive, Value

LENGTHS = {(1024, 1024): "1k1k", (1024, 8192): "1k8k", (8192, 1024): "8k1k"}
_NULLABLE = {"ep", "dp-attn", "conc-start", "conc-end", "conc-list", "additional-settings"}
_NEWER = "belongs to InferenceX's newer 'scenarios' schema, which rigrun does not read."


def _model(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError(f"'{text}' is not the name or path of a model.")
    return text


def ladder(start: int, end: int, step: int) -> list[int]:
    """Ends because a start is at least 1 and a step at least 2."""
    values = []
    while start < end:
        values.append(start)
        start *= step
    return [*values, end]


class _Item(Struct, frozen=True, kw_only=True, rename="kebab"):
    spec_decoding: Literal["mtp", "draft_model", "none"] = "none"
    conc_start: Positive | None = None
    conc_end: Positive | None = None
    conc_list: tuple[Positive, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.conc_start and self.conc_end) == bool(self.conc_list):
            raise ValueError("give either 'conc-start' and 'conc-end', or a 'conc-list' that is not empty.")
        if self.conc_start and self.conc_end and self.conc_start > self.conc_end:
            raise ValueError(f"conc-start {self.conc_start} is above conc-end {self.conc_end}.")

    def concurrencies(self, step: int = 2) -> list[int]:
        if self.conc_start and self.conc_end:
            return ladder(self.conc_start, self.conc_end, step)
        return list(self.conc_list)


class SingleNode(_Item, frozen=True, kw_only=True):
    tp: Positive
    ep: Count = 1
    dp_attn: bool = False


class Workers(Struct, frozen=True, rename="kebab", omit_defaults=True):
    num_worker: Count
    tp: Positive
    ep: Count
    dp_attn: bool
    additional_settings: tuple[Value, ...] | None = None


class MultiNode(_Item, frozen=True, kw_only=True):
    prefill: Workers
    decode: Workers


class Lengths(Struct, frozen=True, rename="kebab"):
    isl: Positive
    osl: Positive
    search_space: tuple[Any, ...]


class Entry(Struct, frozen=True, kw_only=True, rename="kebab"):
    image: Image
    model: Annotated[str, _model]
    model_prefix: Name
    precision: Name
    framework: Name
    runner: Name
    multinode: bool
    disagg: bool = False
    seq_len_configs: tuple[Lengths, ...]


class _SingleNodeLengths(Lengths, frozen=True):
    search_space: tuple[SingleNode, ...]


class _MultiNodeLengths(Lengths, frozen=True):
    search_space: tuple[MultiNode, ...]


class _SingleNodeEntry(Entry, frozen=True, kw_only=True):
    seq_len_configs: tuple[_SingleNodeLengths, ...]


class _MultiNodeEntry(Entry, frozen=True, kw_only=True):
    seq_len_configs: tuple[_MultiNodeLengths, ...]


class Setup(NamedTuple):
    key: str
    entry: Entry
    lengths: Lengths
    item: SingleNode | MultiNode

    @property
    def length_name(self) -> str:
        isl, osl = self.lengths.isl, self.lengths.osl
        return LENGTHS.get((isl, osl), f"{isl}_{osl}")


def read_configs(files: Iterable[Path]) -> list[Setup]:
    seen: dict[str, Place] = {}
    setups: list[Setup] = []
    for file in files:
        before = len(setups)
        for key, value, where in _top_level(file):
            if key in seen:
                raise where.refuse(f"this key is also at {seen[key]}. Name each file and each key once.")
            if "*" in key:
                raise where.refuse("a key cannot hold '*', which --config-keys reads as a pattern.")
            seen[key] = where.place
            entry = _entry(value, where)
            setups += (Setup(key, entry, pair, item) for pair in entry.seq_len_configs for item in pair.search_space)
        if len(setups) == before:
            raise Where(Place(file, 0)).refuse("this config holds nothing to run.")
    return setups


def read_runners(file: Path) -> dict[str, tuple[str, ...]]:
    runners = {}
    for kind, nodes, where in _top_level(file):
        if kind in ("labels", "hardware") and isinstance(nodes, dict):
            raise where.refuse(f"this {_NEWER}")
        if not nodes or isinstance(nodes, dict | Null):
            raise where.refuse("expected the list of this runner type's nodes. Is this the runner file?")
        runners[kind] = convert(nodes, tuple[Name, ...], where)
    return runners


def _top_level(file: Path) -> Iterator[tuple[str, Any, Where]]:
    document, top = read_document(file), Where(Place(file, 0))
    if not isinstance(document, Mapping):
        raise top.refuse("expected a mapping (key: value) at the top level.")
    return ((key, value, top.inside(document, key)) for key, value in document.items())


def _entry(value: Any, where: Where) -> Entry:
    if not isinstance(value, Mapping):
        raise where.refuse("expected an entry with 'image', 'model' and so on. Is this a config file?")
    if "scenarios" in value:
        raise where.inside(value, "scenarios").refuse(f"this {_NEWER} Use 'seq-len-configs'.")
    _drop_nulls(value)
    flag = next((key for key in value if key.lower() == "multinode"), None)
    if flag is None:
        return convert(value, Entry, where)  # refuses it, and names a misspelling
    multinode = convert(value[flag], bool, where.inside(value, flag))
    return convert(value, _MultiNodeEntry if multinode else _SingleNodeEntry, where)


def _drop_nulls(value: Any) -> None:
    """An optional key with no value counts as absent."""
    if isinstance(value, dict):
        for key in [key for key, item in value.items() if isinstance(item, Null) and key.lower() in _NULLABLE]:
            del value[key]
    for item in value.values() if isinstance(value, dict) else value:
        if not isinstance(item, str):
            _drop_nulls(item)
