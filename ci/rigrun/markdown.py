"""Users' text in a Markdown page."""

import re

MAX_TEXT = 300


def as_text(text: str) -> str:
    """One line, in which nothing is markup. An underscore inside a word never is."""
    line = " ".join(text[:MAX_TEXT].split()).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]|~$#>]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", line)
