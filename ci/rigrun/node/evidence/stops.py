"""What test runners print when they stop before their last test. Their JUnit then lists only the tests that ran."""

from __future__ import annotations

import re
from pathlib import Path

from rigrun.node.evidence.logs import lines_with, shown

_MARKS = (
    *(b"! stopping after ", b"Interrupt", b"outcomes.Exit", b"session-timeout"),  # pytest's
    *(b" not run due to ", b" Test ", b" NO STATUS"),
)
_AFTER_FAILURES = re.compile(
    r"!+ (?:stopping after \d+ failures|Interrupted: Test failed, .*) !+$"  # pytest's -x, --maxfail and --stepwise
    r"|\d+/\d+ tests? (?:was|were) not run due to .*"  # nextest
    r"|//\S+ +NO STATUS$"  # Bazel
)
_AT_ANY_TIME = re.compile(r"!+ (?:KeyboardInterrupt|(?:_pytest\.outcomes\.Exit|session-timeout|xdist\S+): .*) !+$")
_CTEST_RESULT = re.compile(r"\s*(\d{1,9})/(\d{1,9}) Test +#\d+: ")


def early_stop(log: Path, *, has_failures: bool) -> str | None:
    """The words that show it. Without a failed test, talk of failures comes from a test's own output."""
    done = planned = 0
    for line in lines_with(log, _MARKS):
        if found := _AT_ANY_TIME.search(line) or (has_failures and _AFTER_FAILURES.search(line)):
            return shown(found[0].strip("! "))
        if result := _CTEST_RESULT.match(line):
            if int(result[1]) < done < planned:  # another ctest has begun
                break
            done, planned = int(result[1]), int(result[2])
    return f"ctest ran {done} of {planned}" if has_failures and done < planned else None
