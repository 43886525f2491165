"""What `invoke sweep` does."""

import json
import os
import sys
from pathlib import Path

from rigrun.errors import UserError

from .generator import HelpWantedError, generate
from .github import write_outputs
from .readers._scripts import ScriptError

_BAD_USAGE = 2


def print_rows(tree: Path, words: list[str]) -> int:
    """Returns the exit status."""
    try:
        rows = generate(tree, words)
        if outputs := os.environ.get("GITHUB_OUTPUT"):
            write_outputs(rows, Path(outputs))
        print(json.dumps(rows), flush=True)
    except HelpWantedError as usage:
        print(usage)
    except UserError as error:
        print(f"rigrun: {error}", file=sys.stderr)
        return _BAD_USAGE if isinstance(error, ScriptError) and error.status == _BAD_USAGE else 1
    return 0
