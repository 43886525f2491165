"""Cuts what pytest collects down to the tests that this process is to run, and records which those are."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Generator, Sequence

import pytest

from . import choice
from .recorder import Recorder, skip_reason
from .records import Collection, Result, Settings, read_collection, write_collection


class Selector:
    def __init__(
        self, session: str, settings: Settings, recorder: Recorder, own: Sequence[str], asked: Sequence[str]
    ) -> None:
        """`own` are the paths in the job's command, and `asked` those that the user added."""
        self._session = session
        self._settings = settings
        self._recorder = recorder
        self._paths = choice.narrowed(*([*map(_absolute, it)] for it in (own, asked))) if own and asked else None
        self._files = {test.partition("::")[0] for test in settings.only}
        self._modules: dict[str, Result] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if self._paths is not None:
            session.config.args = self._paths

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        """Importing a file without a wanted test would only cost time."""
        if not self._files or collection_path.suffix != ".py" or collection_path.name == "__init__.py":
            return None
        name = os.path.relpath(collection_path, config.rootpath)
        return None if name in self._files or name.startswith("..") else True

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._modules[report.nodeid] = Result("errored", 0, "collection failure", report.longreprtext)
        elif report.skipped and self._settings.shard == 1:
            self._modules[report.nodeid] = Result("skipped", 0, skip_reason(report))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
        yield  # every other plug-in has its say first
        named = dict(zip(choice.unique([item.nodeid for item in items]), items))
        collection = read_collection(self._session) or self._collection(list(named), config)
        wanted = set(collection.wanted) - self._recorder.earlier.results.keys()
        kept = {name: item for name, item in named.items() if name in wanted}
        if len(kept) < len(named):
            config.hook.pytest_deselected(items=[item for name, item in named.items() if name not in kept])
        items[:] = kept.values()
        if first := {_unit(kept[name]) for name in self._settings.first if name in kept}:
            items.sort(key=lambda item: _unit(item) not in first)
        self._recorder.names = {id(item): name for name, item in kept.items()}

    def _collection(self, tests: list[str], config: pytest.Config) -> Collection:
        if only := set(self._settings.only):
            tests = [test for test in tests if test in only]
        digest = choice.digest(tests)
        junit = getattr(config.option, "xmlpath", None)
        collection = Collection(
            digest=digest,
            size=len(tests),
            tests=choice.of_shard(tests, self._settings),
            to_run=choice.to_repeat(self._settings, int(os.path.basename(self._session)), digest),
            modules=self._modules,
            maxfail=config.option.maxfail or 0,
            junit=os.path.relpath(os.path.expandvars(junit), os.environ.get("JOB_DIR")) if junit else "",
        )
        write_collection(self._session, collection)
        return collection

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """A shard or a job may be left without tests. rigrun judges whether that is so of all."""
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            collection = read_collection(self._session)
            if collection and (collection.size or self._settings.is_partial):
                session.exitstatus = pytest.ExitCode.OK


def _absolute(word: str) -> str:
    path, colons, rest = word.partition("::")
    return os.path.abspath(path) + colons + rest


def _unit(item: Any) -> str:
    """The tests of a class move together, as they may build on each other."""
    return str(item.parent.nodeid if getattr(item, "cls", None) else item.nodeid)
