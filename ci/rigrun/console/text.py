"""Plain lines that never stop a run, whatever has become of the terminal."""

import os
import sys
from pathlib import Path

REHEARSAL = "REHEARSAL: small stand-in work on a CPU. It says nothing about the hardware."


def say(text: str) -> None:
    try:
        sys.stdout.write(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding) + "\n")
        sys.stdout.flush()
    except BrokenPipeError:
        discard_output()
    except OSError:
        pass


def discard_output() -> None:
    """Once its reader has gone, as after `| head`. Python would fail again on leaving, and change the exit status."""
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())


def span(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}m{seconds:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
