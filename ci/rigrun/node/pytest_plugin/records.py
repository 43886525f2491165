"""The files through which rigrun and the plug-in talk.

Each pytest that a job starts is a session, with a numbered folder. That holds the `Collection`, and a `PID.jsonl` for
each process that ran tests: a line with the node id as a test starts, and a line with its `Result` as it ends.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

MODULE = "rigrun_pytest.plugin"
VARIABLE = "RIGRUN_PYTEST"  # holds the path of the `Settings`
SESSIONS = "pytest"  # in the attempt's folder
COUNT = "test-count"  # likewise, of the running session: tests done, failed, and in all
POISONED = b"null\n"  # a process's last line, if it leaves the other tests to a fresh one
BAD = ("failed", "errored")
LONGEST_TEXT = 50_000
_OWN_FRAME = r'(?m)^  File ".*/(?:_pytest|pluggy|xdist|execnet|rigrun_pytest)/.*\n'


class Settings(NamedTuple):
    shard: int = 1
    shards: int = 1
    seconds: Mapping[str, float] = {}  # by test
    usual_seconds: float = 1.0
    test_timeout: float | None = None
    arguments: Sequence[str] = ()
    only: Sequence[str] = ()
    first: Sequence[str] = ()
    repeat: Sequence[tuple[str, Sequence[str]]] = ()  # for each session of the attempt before: digest, failed tests
    is_partial: bool = False
    fail_fast: bool = False
    quarantined: str = ""  # a regular expression, for a test's name with or without its class name
    only_for_junit: Sequence[str] = ()  # the patterns of a job without `pytest`, which gets only the quarantine

    def is_quarantined(self, test: str) -> bool:
        name, classname = junit_names(test)
        return bool(self.quarantined) and any(re.match(self.quarantined, it) for it in (name, f"{classname}.{name}"))


class Result(NamedTuple):
    status: str
    seconds: float = 0.0
    message: str = ""
    output: str = ""
    in_teardown: bool = False  # then a fixture may have failed for what other tests did


class Collection(NamedTuple):
    digest: str  # of the tests of all shards
    size: int  # their number
    tests: Sequence[str]  # this shard's
    to_run: Sequence[str] | None  # of those, if some have a result already
    modules: Mapping[str, Sequence[Any]]  # the `Result` of each that was skipped, or could not be collected
    maxfail: int
    junit: str  # the file that pytest itself was told to write
    has_last_word: bool = False  # something judges the session as a whole
    unmatched: Sequence[str] = ()  # paths that the user added, and that lie outside the command's

    @property
    def wanted(self) -> Sequence[str]:
        return self.tests if self.to_run is None else self.to_run


def junit_names(node_id: str) -> tuple[str, str]:
    """The name and the class name, as in pytest's own JUnit."""
    address, bracket, parameters = node_id.partition("[")
    path, *names = address.split("::")
    *classes, name = re.sub(r"\.py$", "", path).replace("/", "."), *names
    return name + bracket + parameters, ".".join(classes)


def own_junit(config: Any) -> str:
    """The file that pytest itself was told to write, from $JOB_DIR."""
    path = getattr(config.option, "xmlpath", None)
    return os.path.relpath(os.path.expandvars(path), os.environ.get("JOB_DIR")) if path else ""


def replace_text(path: str, text: str) -> None:
    with open(f"{path}.{os.getpid()}", "w") as file:
        file.write(text)
    os.replace(file.name, path)


def read_settings(path: str) -> Settings:
    with open(path) as file:
        return Settings(**json.load(file))


def write_collection(session: str, collection: Collection) -> None:
    replace_text(f"{session}/collection.json", json.dumps(collection))


def read_collection(session: str) -> Collection | None:
    with contextlib.suppress(OSError, ValueError, TypeError), open(f"{session}/collection.json", "rb") as file:
        return Collection(*json.load(file))
    return None


def result_files(session: str) -> list[str]:
    return sorted(f"{session}/{name}" for name in os.listdir(session) if name.endswith(".jsonl"))


def stacks_file(results: str) -> str:
    """Where that process dumps its stacks, as it crashes or when it is asked to."""
    return results.rpartition(".")[0] + ".stacks"


def unfinished(results: str) -> Result:
    """Of the test that a process was in when it ended."""
    stacks = ""
    with contextlib.suppress(OSError), open(stacks_file(results), errors="replace") as file:
        stacks = file.read()
    output, in_teardown = re.sub(_OWN_FRAME, "", stacks)[:LONGEST_TEXT], " in pytest_runtest_teardown" in stacks
    return Result("errored", 0, "it was running when its pytest was ended", output, in_teardown)


def read_results(session: str) -> Iterator[tuple[str, Result]]:
    """Of each test that started. A line that a crash cut short says nothing."""
    for path in result_files(session):
        test = None
        with open(path, "rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, TypeError):
                    value = json.loads(line.decode())
                    if isinstance(value, str):
                        if test is not None:
                            yield test, unfinished(path)
                        test = value
                    elif value and test is not None:
                        yield test, Result(*value)
                        test = None
        if test is not None:
            yield test, unfinished(path)
