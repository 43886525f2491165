"""Cuts what pytest collects down to the tests that this process is to run, and records which those are."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, Generator, Iterable, Mapping, Sequence

import pytest

from . import choice
from .recorder import Recorder, skip_reason
from .records import Collection, Result, Settings, own_junit, read_collection, write_collection


class Selector:
    def __init__(
        self, session: str, settings: Settings, recorder: Recorder, own: Sequence[str], asked: Sequence[str]
    ) -> None:
        """`own` are the paths in the job's command, and `asked` those that the user added."""
        self._session = session
        self._settings = settings
        self._recorder = recorder
        self._paths = choice.narrowed(*([*map(_absolute, it)] for it in (own, asked))) if own and asked else None
        self._unmatched = [it for it in asked if own and not choice.narrowed([*map(_absolute, own)], [_absolute(it)])]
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
        collection = read_collection(self._session) or self._collection(named, config)
        wanted = set(collection.wanted) - self._recorder.earlier.results.keys()
        kept = {name: item for name, item in named.items() if name in wanted}
        if len(kept) < len(named):
            config.hook.pytest_deselected(items=[item for name, item in named.items() if name not in kept])
        items[:] = kept.values()
        if first := {_unit(kept[name]) for name in self._settings.first if name in kept}:
            items.sort(key=lambda item: _unit(item) not in first)
        self._recorder.names = {id(item): name for name, item in kept.items()}

    def _collection(self, items: Mapping[str, pytest.Item], config: pytest.Config) -> Collection:
        settings = self._settings
        tests = _with_families(settings.only, items) if settings.only else list(items)
        digest = choice.digest(tests)
        own = choice.of_shard(tests, settings, _inseparable(items) if settings.shards > 1 else {})
        failed = choice.to_repeat(settings, int(os.path.basename(self._session)), digest)
        collection = Collection(
            digest=digest,
            size=len(tests),
            tests=own,
            to_run=failed and _with_families(failed, {test: items[test] for test in own}),
            modules=self._modules,
            maxfail=config.option.maxfail or 0,
            junit=own_junit(config),
            has_last_word=_has_last_word(config),
            unmatched=self._unmatched,
        )
        write_collection(self._session, collection)
        return collection

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """A shard or a job may be left without tests. rigrun judges whether that is so of all."""
        if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            collection = read_collection(self._session)
            if collection and (collection.size or self._settings.is_partial):
                session.exitstatus = pytest.ExitCode.OK


def _parameters(item: pytest.Item) -> Mapping[str, object]:
    return getattr(getattr(item, "callspec", None), "params", {})


def _is_chained(item: pytest.Item) -> bool:
    """pytest-dependency skips a test whose forerunner has not run in its process."""
    return item.get_closest_marker("dependency") is not None


def _family(test: str, item: pytest.Item) -> str:
    return "::dependency" if _is_chained(item) else choice.family(test, _parameters(item))


def _with_families(wanted: Iterable[str], items: Mapping[str, pytest.Item]) -> list[str]:
    families = {_family(test, items[test]) for test in wanted if test in items}
    return [test for test, item in items.items() if _family(test, item) in families]


def _inseparable(items: Mapping[str, pytest.Item]) -> dict[str, str]:
    """The families of the tests that are chained, or whose ids may mean other parameters in another shard."""
    families = {
        _family(test, item)
        for test, item in items.items()
        if _is_chained(item) or not all(map(choice.has_fixed_order, _parameters(item).values()))
    }
    every = ((test, _family(test, item)) for test, item in items.items()) if families else ()
    return {test: family for test, family in every if family in families}


def _has_last_word(config: pytest.Config) -> bool:
    """Whether coverage, a conftest.py or a plug-in may fail the session for what all its tests did together."""
    coverage = getattr(sys.modules.get("coverage"), "Coverage", None)
    is_measured = config.pluginmanager.hasplugin("_cov") or bool(coverage and coverage.current())
    return is_measured or any(map(_may_fail_session, config.hook.pytest_sessionfinish.get_hookimpls()))


def _may_fail_session(hook: Any) -> bool:
    is_foreign = not str(hook.function.__module__).startswith(("_pytest.", "xdist.", f"{__package__}."))
    uses_status = not {"exitstatus", "testsfailed", "exit"}.isdisjoint(hook.function.__code__.co_names)
    return bool(hook.plugin_name.endswith("conftest.py") or (is_foreign and uses_status))


def _absolute(word: str) -> str:
    path, colons, rest = word.partition("::")
    return os.path.abspath(path) + colons + rest


def _unit(item: Any) -> str:
    """The tests of a class move together, as they may build on each other."""
    unit = item.parent.nodeid if getattr(item, "cls", None) else item.nodeid
    return "::dependency" if _is_chained(item) else str(unit)
