"""How far a running job's pytest has come."""

from pathlib import Path

from rigrun.node.status import read_test_count


def live_tests(folder: Path) -> str:
    """Of the attempt with this folder. Empty if nothing is known."""
    try:
        done, failed, total = map(int, read_test_count(folder).split())
    except ValueError:
        return ""
    return f"{done:,}/{total:,} tests" * bool(total) + f", {failed:,} failed" * bool(failed)
