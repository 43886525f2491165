"""Where pytest enters the plug-in, before it imports any conftest.py. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import itertools
import os
from typing import Any, Generator

import pytest

from . import guard
from .quarantine import Quarantine
from .recorder import Recorder
from .records import MODULE, SESSIONS, VARIABLE, read_settings
from .selector import Selector
from .workers import SESSION_VARIABLE, Controller

# With these, pytest runs no test.
_ONLY_SHOWS = ("collectonly", "help", "version", "markers", "setuponly", "setupplan", "showfixtures", "cacheshow")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str], parser: Any) -> Generator[None]:
    options, hidden = early_config.known_args_namespace, _hide_variables()
    early_config.add_cleanup(lambda: os.environ.update(hidden))  # a script may call pytest.main again
    if VARIABLE not in hidden or any(getattr(options, name, None) for name in _ONLY_SHOWS):
        yield
        return
    settings = read_settings(hidden[VARIABLE])
    session, earlier = hidden.get(SESSION_VARIABLE), guard.Earlier()
    if not session:
        session = _new_session(os.path.dirname(os.path.dirname(hidden[VARIABLE])))
        earlier = guard.fork(session, settings)
        early_config.pluginmanager.register(Controller(session, hidden))
    if earlier.results:
        options.cov_append = True  # or pytest-cov would erase what the process before has measured
    recorder = Recorder(session, settings, earlier)
    early_config.add_cleanup(recorder.close)
    yield
    # Only now does the parser know the options that conftest.py adds.
    paths = [_paths_in(words, parser) for words in (args, settings.arguments)] if settings.arguments else [[], []]
    early_config.pluginmanager.register(Selector(session, settings, recorder, *paths))
    early_config.pluginmanager.register(recorder)
    if settings.quarantined:
        early_config.pluginmanager.register(Quarantine(settings))
    args += settings.arguments


def _hide_variables() -> dict[str, str]:
    """A pytest that a test starts is none of ours."""
    names = (VARIABLE, SESSION_VARIABLE, "PYTEST_PLUGINS")
    hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
    if others := [name for name in hidden.get("PYTEST_PLUGINS", "").split(",") if name not in (MODULE, "")]:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    return hidden


def _new_session(attempt: str) -> str:
    for number in itertools.count(1):
        with contextlib.suppress(FileExistsError):
            os.mkdir(session := f"{attempt}/{SESSIONS}/{number}")
            break
    return session


def _paths_in(words: Any, parser: Any) -> list[str]:
    known, others = parser.parse_known_and_unknown_args(words)
    return [*known.file_or_dir, *(word for word in others if not word.startswith("-"))]
