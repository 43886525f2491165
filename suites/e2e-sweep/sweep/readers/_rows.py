"""The few fields of a row that rigrun itself reads."""

from typing import Any

from rigrun.errors import UserError
from rigrun.load.values import variable

Row = dict[str, Any]
SIDES = ("prefill", "decode")
AGENTIC = "agentic-coding"


def is_multi_node(row: Row) -> bool:
    return "prefill" in row


def is_agentic(row: Row) -> bool:
    return row.get("scenario-type") == AGENTIC


def has_recipe(row: Row) -> bool:
    """An srt-slurm recipe sets its own concurrencies, whatever the row says."""
    return "CONFIG_FILE" in settings(row) and not is_agentic(row)


def concurrencies(row: Row) -> list[int]:
    return row["conc"] if isinstance(row["conc"], list) else [row["conc"]]


def settings(row: Row) -> dict[str, str]:
    """The additional settings, as variables."""
    found = {}
    for text in (text for side in SIDES for text in row.get(side, {}).get("additional-settings") or ()):
        name, equals, value = text.partition("=")
        try:
            if not equals:
                raise ValueError("write it as NAME=value.")
            found[variable(name)] = value
        except ValueError as error:
            raise UserError(f"the additional setting '{text}' of {row['exp-name']}: {error}") from None
    return found
