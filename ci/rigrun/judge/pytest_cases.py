"""What the pytest plug-in recorded, as test cases."""

from collections.abc import Iterator

from rigrun.judge.junit import Case
from rigrun.judge.junit.outcomes import TEARDOWN
from rigrun.node.evidence.sessions import Recorded
from rigrun.node.pytest_plugin.records import Result, junit_names
from rigrun.results import Status

_STATUS: dict[str, Status] = {"passed": "passed", "flaky": "passed", "skipped": "skipped", "failed": "failed"}


def cases_of(recorded: Recorded) -> Iterator[Case]:
    for session in recorded.sessions:
        modules = {name: Result(*result) for name, result in session.collection.modules.items()}
        for test, (status, seconds, message, output, in_teardown) in (modules | session.results).items():
            name, classname = junit_names(test)
            outcome, kind = _STATUS.get(status, "errored"), TEARDOWN * in_teardown
            yield Case(name, classname, outcome, message, output, seconds, kind, status == "flaky")
