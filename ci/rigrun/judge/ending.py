"""Whether a job whose tests failed was at its end then. If not, excusing those tests would excuse more than them."""

import re
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from rigrun.judge.quarantine import node_id_matcher
from rigrun.load.suite import JobSpec
from rigrun.node.evidence.logs import lines_with
from rigrun.node.evidence.sessions import read_recorded
from rigrun.node.files import read_text
from rigrun.node.record import read_record
from rigrun.node.steps.command import LAST_COMMAND
from rigrun.plan.job import Job
from rigrun.results import JobResult, KnownBad, Reason

_IGNORES_FAILURES = re.compile(r"\|\||\bset \+e")
_STOPS_PYTEST = re.compile(r"(?i)pytest(?:.|\\\n)*[\s='\"](-[qvs]*x[qvs]*|--exitfirst|--maxfail|--stepwise)\b")
_STOPS_OTHERS = re.compile(
    r"(?i)(?<!no-)fail[-_]?fast(?!=(0|false))|--stop-on-failure|--notest_keep_going"
    r"|(unittest|xmlrunner)([^;&|\n]|\\\n)*\s-[vqbc]*f[vqbc]*(?!\S)"
)
# A file of settings may tell these to stop, which only their output shows.
_SHOWS_ITS_END = {"ctest": b" Test ", "cargo nextest": b"Summary", "bazel test": b"Executed "}
_TEST_RUNNER = re.compile(
    r"[({]* ?(\w+=\S* |(exec|env|time|uv run|timeout \S+) |(\S*python\S*|''|\$\S+|coverage run.*?) -m )*"
    r"(/\S*/)?(unittest|xmlrunner|ctest|gotestsum|bazel(isk)? test|cargo nextest)($|[ )])"
)
_OTHER_STATUS = "the status of 'run' may be that of another command"


def with_stops(result: JobResult, job: Job, attempt_folder: Path) -> JobResult:
    """Whatever its exit status. A runner's JUnit does not list the tests that it left out."""
    if result.reason is not Reason.TESTS or job.spec.pytest:
        return result
    if _STOPS_OTHERS.search("\n".join([_without_comments(job.spec.run), *map("=".join, job.env.items())])):
        message = f"{result.message}, and its test runner was told to stop at a failure"
        return replace(result, reason=Reason.INCOMPLETE, message=message)
    for name, mark in () if job.spec.test_runner else _SHOWS_ITS_END.items():
        if re.search(rf"\b{name}(?!\S)", job.spec.run) and not any(lines_with(attempt_folder / "log", [mark])):
            return replace(result, unfinished=f"its log does not show that {name} ran all its tests")
    return result


def with_ending(result: JobResult, spec: JobSpec, attempt_folder: Path, entries: Iterable[KnownBad]) -> JobResult:
    """For a command that exited with an error."""
    if also := read_record(attempt_folder).also_failed:
        return replace(result, also_failed=Reason(also), unfinished=f"it also failed for the reason '{also}'")
    if result.reason is not Reason.TESTS:
        return result
    sessions = read_recorded(attempt_folder).sessions if spec.pytest else []
    is_quarantined = node_id_matcher(entries, result.suite, result.name)
    if (failed := [test for session in sessions for test in session.failed]) and all(map(is_quarantined, failed)):
        return replace(result, unfinished="something else made 'run' fail, as pytest does not exit so for those")
    if any(lines_with(attempt_folder / "log", [b"FAIL Required test coverage"])):
        return replace(result, unfinished="pytest-cov also found too little coverage")
    return replace(result, unfinished=why_unfinished(spec, attempt_folder) or result.unfinished)


def why_unfinished(spec: JobSpec, attempt_folder: Path) -> str:
    if (spec.nodes or 1) > 1:
        return "its other nodes were stopped"
    if not spec.pytest and _STOPS_PYTEST.search(spec.run):
        return "'run' tells pytest to stop at a failure"
    *earlier, final = _statements(spec.run)
    statuses, _, last = read_text(f"{attempt_folder}/{LAST_COMMAND}").strip().partition("\n")
    if not last:
        hidden = "its own trap on EXIT hides whether 'run' reached its end"
        return _why_no_runner(spec, spec.run) if final.startswith("exec") else hidden
    if _has_hidden_steps(spec.run):
        return "'run' has several steps in a subshell, and may have stopped between them"
    if last.startswith(("exit", "builtin exit")):
        if not final.startswith("exit") or any(re.match(r"(then|else|{)?exit", it) for it in earlier):
            return "'run' may have left at an 'exit' before its end"
        commands = _whose_status(spec, final)
        return max((_why_no_runner(spec, command) for command in commands), default=_OTHER_STATUS)
    whole, own = (f";{';'.join(parts)};" for parts in ([*earlier, final], _statements(last)))
    if whole.find(own) != len(whole) - len(own):
        return f"'run' stopped before its end, at: {last[:200]}"
    if _IGNORES_FAILURES.search(spec.run):
        return f"'run' ignores some failures, so its status may be that of another command: {last[:200]}"
    is_first_alone = set(statuses.split()[1:]) <= {"0"}
    return _why_no_runner(spec, spec.run) if is_first_alone else "a later command of its last pipe failed"


def _why_no_runner(spec: JobSpec, text: str) -> str:
    """Of the last pipe in the text. A script may have stopped at the failure, before its other steps."""
    text = re.sub(r"""'[^']*'|"[^"]*"|\$\([^()]*\)""", "''", _without_comments(text))
    pipes = [" ".join(words) for pipe in re.split(r";|&&|\n", re.sub(r"\|\s+", "| ", text)) if (words := pipe.split())]
    if spec.test_runner or (pipes and _TEST_RUNNER.match(pipes[-1])):
        return ""
    return (
        "its last command may have stopped at the failure, or failed for more. If it runs pytest, give the job"
        " 'pytest: true'; if it does nothing after its tests, and runs them all, 'test_runner: true'"
    )


def _has_hidden_steps(text: str) -> bool:
    """bash names only the whole of a subshell that failed, and only the last command of a pipe."""
    text = re.sub(r"""'[^']*'|"[^"$]*"|\bcd [^;&|\n]*(;|&&|\n)""", "", text)
    text = re.sub(r"\$\([^();&\n]*\)", "", text)
    return bool(re.search(r"\([^)]*[^\s()]\s*(;|&&|\n)\s*[^\s)]|[;\n]\s*(}|done|fi)[\s\d>&]*\|(?!\|)", text))


def _whose_status(spec: JobSpec, final: str) -> list[str]:
    """Of `exit $status`, if only `COMMAND || status=$?` sets it: once, or each time after the plug-in's pytest."""
    if not (variable := re.fullmatch(r'exit"?\$\{?(\w+)(:?-0)?\}?"?', final)):
        return []
    text = spec.run.replace("\\\n", "")
    kept = re.findall(rf"([^;\n]*)\|\|\s*{variable[1]}=\$\?", text)
    set_at_all = re.findall(rf"(?<![\w-]){variable[1]}=(?!0\b)", text)
    is_tests = len(kept) == 1 or (bool(spec.pytest) and all("pytest" in command for command in kept))
    return kept if is_tests and len(kept) == len(set_at_all) == len(_IGNORES_FAILURES.findall(text)) else []


def _statements(text: str) -> list[str]:
    """Without blanks, which bash does not print as they were written."""
    text = re.sub(r"[ \t]", "", _without_comments(text).replace("1>&", ">&"))
    return [part for part in re.split(r"[;|\n]|&&", text) if part] or [""]


def _without_comments(text: str) -> str:
    return re.sub(r"(?m)(^|\s)#[^'\"\n]*$", "", text).replace("\\\n", "")
