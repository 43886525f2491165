"""What a detached run keeps in its folder, so that `invoke attach` can go on without its suite."""

from pathlib import Path

import msgspec
from msgspec import Struct

from rigrun.execute.attempt import Attempt
from rigrun.execute.keys import Inputs
from rigrun.execute.lifecycle import RunOnHost
from rigrun.run.state import State

_FILE = "detached.json"


class Handover(Struct, frozen=True, kw_only=True):
    attempts: dict[str, Attempt]  # by job: what all its attempts share
    inputs: dict[str, Inputs]
    keys: dict[str, str]
    withheld: tuple[str, ...]
    surroundings: dict[str, str]
    kinds: dict[str, tuple[str | None, bool]]  # by cluster: `kind` and `checked` of its site


def write_handover(folder: Path, handover: Handover) -> None:
    (folder / _FILE).write_bytes(msgspec.json.encode(handover, enc_hook=str))


def read_handover(folder: Path) -> Handover:
    return msgspec.json.decode((folder / _FILE).read_bytes(), type=Handover, dec_hook=lambda _, path: Path(path))


def log_of(place: RunOnHost, state: State) -> str:
    return f"{place.folder}/detached-{state.detached}.jsonl"
