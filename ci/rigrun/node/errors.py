"""The failures that the node program explains to its user."""

from typing import Iterable


class NodeError(Exception):
    """Shown as one message, after the cluster's name."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest valid spelling, or else the choices."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    if not by_folded:
        return "There are none."
    names = list(by_folded.values())
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
