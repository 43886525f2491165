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
_STOPS_AT_A_FAILURE = re.compile(r"(?i)pytest(?:.|\\\n)*[\s='\"](-[qvs]*x[qvs]*|--exitfirst|--maxfail|--stepwise)\b")


def with_ending(result: JobResult, spec: JobSpec, attempt_folder: Path) -> JobResult:
    """For a command that exited with an error."""
    if also := read_record(attempt_folder).also_failed:
        return replace(result, also_failed=Reason(also), unfinished=f"it also failed for the reason '{also}'")
    return replace(result, unfinished=why_unfinished(spec, attempt_folder)) if result.reason is Reason.TESTS else result


def why_unfinished(spec: JobSpec, attempt_folder: Path) -> str:
    if (spec.nodes or 1) > 1:
        return "its other nodes were stopped"
    if not spec.pytest and _STOPS_AT_A_FAILURE.search(spec.run):
        return "'run' tells pytest to stop at a failure"
    *earlier, final = _statements(spec.run)
    statuses, _, last = read_text(f"{attempt_folder}/{LAST_COMMAND}").strip().partition("\n")
    if not last:
        return "" if final.startswith("exec") else "its own trap on EXIT hides whether 'run' reached its end"
    if _has_hidden_steps(spec.run):
        return "'run' has several steps in a subshell, and may have stopped between them"
    if last.startswith(("exit", "builtin exit")):
        if not final.startswith("exit") or any(re.match(r"(then|else|{)?exit", it) for it in earlier):
            return "'run' may have left at an 'exit' before its end"
        return "" if _exits_as_its_tests(spec, final) else "the status of 'run' may be that of another command"
    whole, own = (f";{';'.join(parts)};" for parts in ([*earlier, final], _statements(last)))
    if whole.find(own) != len(whole) - len(own):
        return f"'run' stopped before its end, at: {last[:200]}"
    if _IGNORES_FAILURES.search(spec.run):
        return f"'run' ignores some failures, so its status may be that of another command: {last[:200]}"
    return "several commands of its last pipe failed" if sum(it != "0" for it in statuses.split()) > 1 else ""


def _has_hidden_steps(text: str) -> bool:
    """bash names only the whole of a subshell that failed, and only the last command of a pipe."""
    text = re.sub(r"""'[^']*'|"[^"$]*"|\bcd [^;&|\n]*(;|&&|\n)""", "", text)
    text = re.sub(r"\$\([^();&\n]*\)", "", text)
    return bool(re.search(r"\([^)]*[^\s()]\s*(;|&&|\n)\s*[^\s)]|[;\n]\s*(}|done|fi)[\s\d>&]*\|(?!\|)", text))


def _exits_as_its_tests(spec: JobSpec, final: str) -> bool:
    """Only `COMMAND || status=$?` sets it: once, or else each time after a pytest that the plug-in follows."""
    if not (variable := re.fullmatch(r'exit"?\$\{?(\w+)(:?-0)?\}?"?', final)):
        return False
    text = spec.run.replace("\\\n", "")
    kept = re.findall(rf"([^;\n]*)\|\|\s*{variable[1]}=\$\?", text)
    set_at_all = re.findall(rf"(?<![\w-]){variable[1]}=(?!0\b)", text)
    is_tests = len(kept) == 1 or (bool(spec.pytest) and all("pytest" in command for command in kept))
    return is_tests and len(kept) == len(set_at_all) == len(_IGNORES_FAILURES.findall(text))


def _statements(text: str) -> list[str]:
    """Without comments and blanks, which bash does not print as they were written."""
    text = re.sub(r"(?m)(^|\s)#[^'\"\n]*$", "", text).replace("\\\n", "").replace("1>&", ">&")
    return [part for part in re.split(r"[;|\n]|&&", re.sub(r"[ \t]", "", text)) if part] or [""]
