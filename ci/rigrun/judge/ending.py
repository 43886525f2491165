"""Whether a job whose tests failed was at its end then. If not, excusing those tests would excuse more than them."""

import re
from pathlib import Path

from msgspec.structs import replace

from rigrun.load.suite import JobSpec
from rigrun.node.files import read_text
from rigrun.node.record import read_record
from rigrun.node.steps.command import LAST_COMMAND
from rigrun.results import JobResult, Reason

_IGNORES_FAILURES = re.compile(r"\|\||\bset \+e")


def with_ending(result: JobResult, spec: JobSpec, attempt_folder: Path) -> JobResult:
    """For a command that exited with an error."""
    if also := read_record(attempt_folder).also_failed:
        return replace(result, also_failed=Reason(also), unfinished=f"it also failed for the reason '{also}'")
    return replace(result, unfinished=why_unfinished(spec, attempt_folder)) if result.reason is Reason.TESTS else result


def why_unfinished(spec: JobSpec, attempt_folder: Path) -> str:
    if (spec.nodes or 1) > 1:
        return "its other nodes were stopped"
    *earlier, final = _statements(spec.run)
    last = read_text(f"{attempt_folder}/{LAST_COMMAND}").strip()
    if not last:
        return "" if final.startswith("exec") else "its own trap on EXIT hides whether 'run' reached its end"
    if last.startswith(("exit", "builtin exit")):
        has_one_exit = final.startswith("exit") and not any(re.match(r"(then|else|{)?exit", it) for it in earlier)
        return "" if has_one_exit else "'run' may have left at an 'exit' before its end"
    whole, own = (f";{';'.join(parts)};" for parts in ([*earlier, final], _statements(last)))
    if whole.find(own) != len(whole) - len(own):
        return f"'run' stopped before its end, at: {last[:200]}"
    if _IGNORES_FAILURES.search(spec.run):
        return f"'run' ignores some failures, so its status may be that of another command: {last[:200]}"
    return ""


def _statements(text: str) -> list[str]:
    """Without comments and blanks, which bash does not print as they were written."""
    text = re.sub(r"(?m)(^|\s)#[^'\"\n]*$", "", text).replace("\\\n", "").replace("1>&", ">&")
    return [part for part in re.split(r"[;|\n]|&&", re.sub(r"[ \t]", "", text)) if part] or [""]
