"""Tells a repository from a folder."""

import re
from pathlib import Path

from rigrun.errors import UserError


def find_destination(to: str, branch: str | None, option: str) -> str | Path:
    """A repository's url, or a folder."""
    if re.match(r"[^/]+:", to):
        return to
    path = Path(to).expanduser().resolve()
    if (path / "HEAD").is_file() and (path / "objects").is_dir():
        return str(path)
    if branch or path.suffix == ".git":
        raise UserError(f"{option} {to} is neither a url nor a bare repository, so it has no branch.")
    if not (path if path.exists() else path.parent).is_dir():
        raise UserError(
            f"{option} {to} is neither a folder, a new one in a folder that exists, nor a repository's url."
        )
    return path
