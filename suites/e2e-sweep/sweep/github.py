"""The rows as step outputs of GitHub Actions."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rigrun.errors import UserError

from .readers._rows import Row, is_multi_node

MAX_JOBS = 256  # in one matrix


def write_outputs(rows: Sequence[Row], file: Path) -> None:
    text = "".join(f"{name}={json.dumps(value, separators=(',', ':'))}\n" for name, value in _outputs(rows))
    try:
        with file.open("a") as stream:
            stream.write(text)
    except OSError as error:
        raise UserError(f"GITHUB_OUTPUT names {file}, which cannot be written: {error.strerror}.") from None


def _outputs(rows: Sequence[Row]) -> Iterator[tuple[str, object]]:
    for kind, multi_node in (("single-node", False), ("multi-node", True)):
        chosen = [row for row in rows if is_multi_node(row) == multi_node]
        first = f"{kind}-config"
        parts = {
            f"{first}-{start // MAX_JOBS + 1}" if start else first: chosen[start : start + MAX_JOBS]
            for start in range(0, len(chosen), MAX_JOBS)
        }
        yield from (parts or {first: []}).items()
        yield f"{kind}-parts", list(parts)
        if len(parts) > 1:
            print(
                f"rigrun: {first} holds only {MAX_JOBS} of {len(chosen):,} rows, which is GitHub's limit for a matrix. "
                f"Run all {len(parts)} outputs that {kind}-parts names.",
                file=sys.stderr,
            )
