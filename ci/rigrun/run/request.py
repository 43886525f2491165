"""What a user asked for, from a Nox session or from `invoke run`."""

import argparse
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NoReturn

from msgspec import Struct

from rigrun.errors import UserError
from rigrun.plan.select import Failure
from rigrun.run.options import OPTIONS


class Request(Struct, frozen=True, kw_only=True):
    suites: tuple[str, ...]
    program: Literal["nox", "invoke", "rigrun"]
    cluster: str | None = None
    only: tuple[str, ...] = ()
    jobs: int | None = None
    out: str | None = None
    resume: str | None = None
    sources: dict[str, str] = {}
    against: str | None = None
    rehearse: bool | None = None
    dry_run: bool = False
    json: bool = False
    detach: bool = False
    install_only: bool = False
    rebuild_venvs: bool = False
    history: bool = True  # False: the run is neither gated nor recorded
    last_failed: bool = False
    fail_fast: bool = False
    failures: dict[str, Failure] = {}  # of the runs before, by job id
    arguments: tuple[str, ...] = ()  # for a suite's own code, or else for pytest

    def __post_init__(self) -> None:
        if self.out and self.resume:
            raise UserError("--resume continues in the run's own folder, so it takes no --out.")
        if self.against == "":
            raise UserError("--against needs a branch, tag or commit, such as main.")
        if self.against and self.detach:
            raise UserError("--against decides on this machine when to stop measuring, so it takes no --detach.")
        if self.json and not self.dry_run:
            raise UserError("--json goes with --dry-run. A run writes report.json into its folder.")

    def command_for(
        self, suite: str, job: str, *, rehearsal: bool, has_runner: bool = False, is_compared: bool = False
    ) -> str:
        """What to type to run one job alone."""
        words = ["nox", "-s", suite, "--"] if self.program == "nox" else [self.program, "run", "--suite", suite]
        if self.cluster:
            words += ["--cluster", self.cluster]
        if rehearsal:
            words.append("--rehearse")
        elif has_runner and not self.cluster:
            words.append("--no-rehearse")
        for name, value in self.sources.items():
            words += ["--source", f"{name}={value}"]
        if self.against and is_compared:
            words += ["--against", self.against]
        words += ["--only", job]
        if self.arguments:
            words.append("--")
        return shlex.join([*words, *self.arguments])

    def resume_command(self, folder: Path) -> str:
        words = ["nox", "-s", self.suites[0], "--"] if self.program == "nox" else [self.program, "run"]
        return shlex.join([*words, "--resume", str(folder)])


def parse_jobs(text: str | None) -> int | None:
    if text is not None and not (text.isascii() and text.isdigit() and int(text)):
        raise UserError(f"--jobs takes a whole number above zero, not '{text}'.")
    return int(text) if text else None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}.")


def parse_session_options(suite: str, words: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """rigrun's options, and the words that are left for the suite's code or pytest, as are all after another `--`."""
    parser = _Parser(prog=f"nox -s {suite} --", allow_abbrev=False)
    for option, metavar in (
        ("cluster", "NAME"),
        ("jobs", "N"),
        ("out", "DIR"),
        ("resume", "DIR"),
        ("against", "[NAME=]REF"),
    ):
        parser.add_argument(f"--{option}", metavar=metavar, help=OPTIONS[option])
    for option, metavar in (("only", "PATTERN"), ("source", "NAME=PATH|NAME=@REF")):
        parser.add_argument(f"--{option}", metavar=metavar, action="append", default=[], help=OPTIONS[option])
    for option in ("rehearse", "no-rehearse", "dry-run", "json", "detach", "fail-fast", "verbose"):
        parser.add_argument(f"--{option}", action="store_true", help=OPTIONS[option])
    parser.add_argument("--last-failed", "--lf", action="store_true", help=OPTIONS["last-failed"])
    end = words.index("--") if "--" in words else len(words)
    options, others = parser.parse_known_args(words[:end])
    return options, [*others, *words[end + 1 :]]


def rehearsal_choice(rehearse: bool, no_rehearse: bool) -> bool | None:
    if rehearse and no_rehearse:
        raise UserError("--rehearse and --no-rehearse contradict each other; give one.")
    return rehearse if rehearse or no_rehearse else None
