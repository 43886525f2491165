"""What the pytest plug-in recorded, as test cases."""

from collections.abc import Iterator

from rigrun.judge.junit import Case
from rigrun.node.evidence.sessions import Recorded
from rigrun.node.pytest_plugin.records import Result, junit_names
from rigrun.results import Status

_STATUS: dict[str, Status] = {"passed": "passed", "flaky": "passed", "skipped": "skipped", "failed": "failed"}


def cases_of(recorded: Recorded) -> Iterator[Case]:
    for session in recorded.sessions:
        modules = {name: Result(*result) for name, result in session.collection.modules.items()}
        for test, (status, seconds, message, output, _) in (modules | session.results).items():
            name, classname = junit_names(test)
            yield Case(name, classname, _STATUS.get(status, "errored"), message, output, seconds, "", status == "flaky")
