"""The kinds of value that suites and clusters are written in."""

import functools
import math
import posixpath
import re
from typing import TYPE_CHECKING, Annotated, Literal

from rigrun.node.accelerators import ACCELERATORS, DEVICE_VARIABLES

DURATION = r"(\d{1,9}(\.\d+)? ?(ms|[smhd]) ?)+"
NUMBER = r"[-+]?((0|[1-9][\d_]*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
COMMIT = r"[0-9a-fA-F]{40}"
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
# rigrun sets these for each job, or bash refuses to.
_RESERVED = re.compile(r"JOB_DIR|SUITE_DIR|RIGRUN_DEVICES|UID|EUID|PPID|SHELLOPTS|BASHOPTS")


def duration(text: str) -> float:
    if not re.fullmatch(DURATION, text.lower()):
        raise ValueError(f"'{text}' is not a length of time. Write it with a unit: 90s, 60m or 2h.")
    seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(r"([\d.]+) ?(ms|[smhd])", text.lower()))
    if not seconds:
        raise ValueError("a length of time must be above zero.")
    return seconds


def count(text: str) -> int:
    if not re.fullmatch(r"0|[1-9][0-9]{0,8}", text):
        raise ValueError(f"expected a whole number, 0 or more and with no leading zero, not '{text}'.")
    return int(text)


def devices(text: str) -> float:
    if not re.search(r"[./%]", text):
        return count(text)
    if not re.fullmatch(r"0?\.[0-9]{1,6}", text) or float(text) < 0.05:
        raise ValueError(f"expected a whole number, or a share of one device from 0.05 to 0.99, not '{text}'.")
    return float(text)


def exclusion(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*(:[\w/-]+)?", text):
        raise ValueError(f"'{text}' is neither a node, such as node17, nor one of its devices, such as \"node3:5\".")
    return text


def positive(text: str) -> int:
    if not count(text):
        raise ValueError("must be 1 or more.")
    return int(text)


def shards(text: str) -> int | str:
    if text.lower() == "auto":
        return "auto"
    if not re.fullmatch(r"[1-9][0-9]{0,2}", text):
        raise ValueError(f"expected 'auto' or a number of shards from 1 to 999, not '{text}'.")
    return int(text)


def number(text: str) -> float:
    if not re.fullmatch(NUMBER, text) or math.isinf(float(text)):
        raise ValueError(f"expected a number such as 1000 or 0.5, not '{text}'.")
    return float(text)


def percent(text: str) -> float:
    if not re.fullmatch(r"\d{1,3}(\.\d+)? ?%?", text) or (share := float(text.rstrip("%"))) > 100:
        raise ValueError(f"expected a percentage from 0 to 100, such as 80, not '{text}'.")
    if 0 < share < 1 and not text.endswith("%"):
        raise ValueError(f"this is a percentage: for {text} of the lines write {share * 100:g}, or else {text}%.")
    return share


def commit(text: str) -> str:
    if not re.fullmatch(COMMIT, text):
        raise ValueError(f"'{text}' is not a full commit hash of 40 hex digits. To follow a branch, use 'branch'.")
    return text.lower()


@functools.cache
def variable(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        raise ValueError(f"'{text}' cannot name an environment variable: use letters, digits and '_'.")
    if _RESERVED.fullmatch(text):
        raise ValueError(f"the variable {text} is set for every job, and cannot be changed.")
    if text in DEVICE_VARIABLES:
        raise ValueError(f"rigrun sets {text} itself. Say how many devices a job needs, as in 'devices: 2'.")
    return text


def variable_pattern(text: str) -> str:
    if text not in DEVICE_VARIABLES:  # the caller's do narrow the choice
        variable(text.replace("*", "_"))
    return text


def name(text: str) -> str:
    if not text.strip() or not text.isprintable() or re.search(r"[\[\]/]", text):
        raise ValueError(f"'{text}' cannot be a name: it must be printable, without '[', ']' or '/'.")
    return text


def value(text: str) -> str:
    """Linux starts no program that has a much longer argument or variable."""
    if len(text.encode(errors="replace")) > 100_000:
        raise ValueError("this is longer than the limit of 100,000 bytes; move it to a file under $SUITE_DIR.")
    return text


def command(text: str) -> str:
    if not text.strip():
        raise ValueError("the command is empty, so it could only pass.")
    return value(text)


def inner_path(text: str) -> str:
    if not text or text.startswith("/") or ".." in text.split("/"):
        raise ValueError(f"'{text}' must be a relative path with no '..' in it.")
    return posixpath.normpath(text)


def file_pattern(text: str) -> str:
    pattern = inner_path(re.sub(r"^\$(JOB_DIR|\{JOB_DIR\})/", "", text))
    if pattern == "." or any("**" in part and part != "**" for part in pattern.split("/")):
        raise ValueError(f"'{text}' is not a pattern of files. Write '*.xml', or '**/*.xml' for any depth.")
    return pattern


def reason(text: str) -> str:
    if text.strip().lower() in ("", "true", "false", "yes", "no", "on", "off", "0", "1"):
        raise ValueError(f"expected the reason, in words, not '{text}'. To run the job, remove the key.")
    return text


def destination(text: str) -> str:
    if not re.fullmatch(r"(\w[\w.+-]*@)?\w[\w.-]*", text):
        raise ValueError(f"'{text}' is not an ssh destination such as user@host. Put ports and keys in an ssh_config.")
    return text


def image(text: str) -> str:
    if not re.fullmatch(r"([\w/]|\./)[\w./:@#+-]*", text):
        raise ValueError(f"'{text}' is not the name of a container image.")
    return text


def python_version(text: str) -> str:
    if not re.fullmatch(r"3(\.\d+){0,2}", text):
        raise ValueError(f"'{text}' is not a Python version such as 3.11.")
    return text


if TYPE_CHECKING:
    Accelerator = str
    AcceleratorOrAny = str
else:
    Accelerator, AcceleratorOrAny = Literal[*ACCELERATORS], Literal[*ACCELERATORS, "any"]
Command = Annotated[str, command]
Commit = Annotated[str, commit]
Count = Annotated[int, count]
Destination = Annotated[str, destination]
Devices = Annotated[int | float, devices]
Exclusion = Annotated[str, exclusion]
Duration = Annotated[float, duration]
FilePattern = Annotated[str, file_pattern]
Image = Annotated[str, image]
InnerPath = Annotated[str, inner_path]
Name = Annotated[str, name]
Number = Annotated[float, number]
Percent = Annotated[float, percent]
Positive = Annotated[int, positive]
PythonVersion = Annotated[str, python_version]
Shards = Annotated[int | Literal["auto"], shards]
Explanation = Annotated[str, reason]
Value = Annotated[str, value]
Variable = Annotated[str, variable]
VariablePattern = Annotated[str, variable_pattern]
Environment = dict[Variable, Value]
