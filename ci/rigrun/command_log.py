"""The log of the programs that rigrun runs, here and on clusters. `--verbose` shows it, and a run's folder keeps it."""

import contextlib
import logging
import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from rigrun.node.masking import mask_text

FILE = "commands.log"
_WIDTH = 2000
_logger = logging.getLogger("rigrun.commands")
_secrets: set[str] = set()


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        """Words are masked before they are quoted, which would change how a secret is spelt."""
        place, words, seconds, status = record.__dict__["command"]
        command = shlex.join(without_credentials(mask_text(word, _secrets)) for word in words)
        shown = command[:_WIDTH].encode(errors="backslashreplace").decode().replace("\n", r"\n")
        return f"{self.formatTime(record)} {seconds:7.3f} s  exit {status:<3} {place}{shown}"


class _Backlog(logging.Handler):
    """What ran before the run had a folder."""

    def __init__(self) -> None:
        super().__init__()
        self.records: deque[logging.LogRecord] = deque(maxlen=10_000)

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(record)


class _File(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """A full disk is reported by whatever else it stops."""


_backlog, _terminal = _Backlog(), logging.StreamHandler()
_terminal.setFormatter(_Formatter())
_logger.addHandler(_backlog)
_logger.setLevel(logging.DEBUG)
_logger.propagate = False  # Nox would print it all


def record(command: Sequence[str | Path], seconds: float, status: int, cluster: str = "") -> None:
    about = (f"{cluster}: " if cluster else "", list(map(str, command)), seconds, status)
    _logger.debug("%s", command[0], extra={"command": about})


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if value not in _secrets}


def hide(secrets: Iterable[str]) -> None:
    _secrets.update(secrets)


def show() -> None:
    _logger.addHandler(_terminal)


@contextlib.contextmanager
def kept_in(folder: Path) -> Iterator[None]:
    file = _File(folder / FILE, encoding="utf-8")
    file.setFormatter(_Formatter())
    _logger.addHandler(file)
    while _backlog.records:
        file.handle(_backlog.records.popleft())
    try:
        yield
    finally:
        _logger.removeHandler(file)
        _backlog.records.clear()
        with contextlib.suppress(OSError):
            file.close()


def without_credentials(text: str) -> str:
    return re.sub(r"(https?://)[^/@\s]+@", r"\1", text)
