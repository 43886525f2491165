"""Why a command exited with an error or fell silent, as far as its logs tell."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path

from rigrun.judge.causes import find_sign, first_exceptions
from rigrun.judge.readers import Reading
from rigrun.judge.signs import SIGNS, Rank
from rigrun.node import hang_file
from rigrun.node.evidence.logs import plain, shown, tail
from rigrun.results import Problem, Reason

_HARDWARE = [sign for sign in SIGNS if sign.rank is Rank.HARDWARE]
_LAST_LINES = 15


def explain_exit(code: int, log: Path, reading: Reading, tests: Problem | None, *, all_ran: bool) -> Iterator[Problem]:
    """The most telling first. Nothing, if failed tests account for the status. `all_ran` is known of a pytest job."""
    if (failed := log.with_name("service.failed")).exists():
        yield _explain_service("".join(tail(failed, 1)).removeprefix("rigrun: "), log)
    # Some statuses say that the test program was cut short.
    if tests and tests.reason == Reason.TESTS and (code != 2 or all_ran) and code < 124:
        if fault := find_sign(*_logs(log), signs=_HARDWARE):
            yield Problem(fault.reason, f"{fault.message}; {tests.message}", fault.lines)
        return
    sign = find_sign(*_logs(log))
    if sign and sign.reason != Reason.EXIT:
        yield sign
    # A reader sees fewer signs, and may take the aftermath of a crash for the cause.
    vague = (Reason.INCOMPLETE, Reason.NO_RESULTS, Reason.READER, Reason.COLLECTIVE_TIMEOUT)
    if reading.problem and reading.problem.reason not in vague:
        yield reading.problem
    if tests and tests.reason == Reason.INCOMPLETE:
        yield tests
    killer = f" ({signal.Signals(code - 128).name})" if code - 128 in range(1, 32) else ""
    unrun = f"; {reading.problem.message}" if reading.cases and reading.problem else ""
    yield Problem(
        Reason.EXIT, f"it exited with status {code}{killer}{unrun}", _ahead_of_tail(sign.lines, log) if sign else ()
    )


def explain_stop(stop: Problem, log: Path) -> Problem:
    """When one rank dies, the others wait for it until a limit ends the job."""
    where = tuple(shown(plain(os.fsencode(line))) for line in hang_file.read_summary(log.parent))
    if not (sign := find_sign(*_logs(log))):
        return Problem(stop.reason, stop.message, (*tail(log, _LAST_LINES), *where))
    reason = sign.reason if sign.reason == Reason.DEVICE_FAULT else stop.reason
    message = f"{stop.message}, after {sign.message}" if sign.message else stop.message
    return Problem(reason, message, (*_ahead_of_tail(sign.lines, log), *where))


def _explain_service(message: str, log: Path) -> Problem:
    own = log.with_name("service.log")
    sign = find_sign(own)
    if sign and sign.reason != Reason.EXIT:
        return Problem(sign.reason, f"{message}: {sign.message}", sign.lines)
    return Problem(Reason.SERVICE, message, _ahead_of_tail(sign.lines if sign else first_exceptions(own), log))


def _logs(log: Path) -> list[Path]:
    further = sorted(file for file in log.with_name("logs").rglob("*") if file.is_file())
    return [log, *further, log.with_name("service.log")]


def _ahead_of_tail(lines: tuple[str, ...], log: Path) -> tuple[str, ...]:
    last = tail(log, _LAST_LINES)
    earlier = tuple(line for line in lines if line not in last)
    return (*earlier, "...", *last) if earlier else last
