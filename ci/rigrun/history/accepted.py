"""Accepted levels. They are decisions, not results, so they live in the project's own files and get reviewed there."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
import yaml
from msgspec import Struct

from rigrun.files import rewrite
from rigrun.load.convert import Where, convert
from rigrun.load.document import Place, read_document
from rigrun.load.project import project_folder
from rigrun.load.values import Number
from rigrun.results import Check

Series = tuple[str, str, str, str]  # suite, job, hardware and metric


class Acceptance(Struct, frozen=True, kw_only=True):
    suite: str
    job: str
    hardware: str
    metric: str
    level: Number
    reason: str
    run: str = ""

    @property
    def series(self) -> Series:
        return self.suite, self.job, self.hardware, self.metric

    @property
    def decision(self) -> tuple[float, str]:
        """The level alone would not do: a series can leave it, come back, and have it accepted again."""
        return self.level, self.run


class _File(Struct, frozen=True):
    accepted: tuple[Acceptance, ...] = ()


def accepted_file() -> Path:
    return Path(os.environ.get("RIGRUN_ACCEPTED") or project_folder() / "ci/accepted.yaml").resolve()


def read_accepted() -> dict[Series, Acceptance]:
    if not (file := accepted_file()).exists():
        return {}
    return {each.series: each for each in convert(read_document(file), _File, Where(Place(file, 0))).accepted}


def stands(check: Check, acceptance: Acceptance | None) -> bool:
    """Whether it is a regression that has not been accepted since."""
    return check.regressed and (acceptance is None or acceptance.decision == check.accepted)


def add_accepted(new: Iterable[Acceptance]) -> None:
    accepted = read_accepted() | {each.series: each for each in new}
    content = msgspec.to_builtins(_File(tuple(accepted[series] for series in sorted(accepted))))
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=120)
    file = accepted_file()
    file.parent.mkdir(parents=True, exist_ok=True)
    rewrite(file, f"# Written by `invoke accept`.\n{text}".encode())
