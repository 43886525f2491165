"""The one exception that users see: a mistake that they can fix."""

from collections.abc import Iterable


class UserError(Exception):
    """Shown as one message, without a traceback."""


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
