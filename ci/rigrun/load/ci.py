"""The format of a suite's `ci` block. docs/ci.md describes each key."""

import re
from typing import Annotated, Literal

from msgspec import Struct

from rigrun.load.values import Duration, Variable, command

_LONGEST_JOB = 5 * 86400.0  # on a self-hosted runner


def identifier(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", text):
        raise ValueError(f"GitHub cannot use '{text}' as a name: begin with a letter, then letters, digits, - and _.")
    return text


def plain(text: str) -> str:
    if not text.strip() or "${{" in text:
        raise ValueError(f"expected text with no '${{{{' in it, which GitHub would evaluate, not '{text}'.")
    return text


def cron(text: str) -> str:
    if not re.fullmatch(r"[\w*/,-]+( +[\w*/,-]+){4}", text):
        raise ValueError(f"'{text}' is not a schedule of five fields, such as '0 16 * * *'.")
    return text


Identifier = Annotated[str, identifier]
Plain = Annotated[str, plain]
Cron = Annotated[str, cron]
Script = Annotated[str, lambda text: plain(command(text))]


class PullRequest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    branches: tuple[Plain, ...] = ()
    paths: tuple[Plain, ...] = ()
    paths_ignore: tuple[Plain, ...] = ()

    def __post_init__(self) -> None:
        if self.paths and self.paths_ignore:
            raise ValueError("GitHub takes 'paths' or 'paths_ignore', not both. In 'paths', '!' leaves a pattern out.")


class Push(PullRequest, frozen=True, kw_only=True, omit_defaults=True):
    tags: tuple[Plain, ...] = ()


class MergeGroup(Struct, frozen=True, kw_only=True, omit_defaults=True):
    branches: tuple[Plain, ...] = ()


class Release(Struct, frozen=True, kw_only=True):
    """Without a type, GitHub would start three runs for one release, and more when it is edited or deleted."""

    types: tuple[Literal["published", "released", "prereleased"], ...] = ("published",)

    def __post_init__(self) -> None:
        if not self.types:
            raise ValueError("'types' needs a value, such as 'published'.")


class Inputs(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The name of the input that has each purpose."""

    arguments: Identifier | None = None
    title: Identifier | None = None
    ref: Identifier | None = None

    def __post_init__(self) -> None:
        names = [name.lower() for name in (self.arguments, self.title, self.ref) if name]
        if len(set(names)) < len(names):
            raise ValueError("each input needs a name of its own.")


class Concurrency(Struct, frozen=True, kw_only=True):
    group: str
    cancel: bool = False


class Deploy(Struct, frozen=True, kw_only=True):
    runner: tuple[Plain, ...]
    cluster: Plain
    prefix: Plain = "v"


class Workflow(Struct, frozen=True, kw_only=True):
    name: Identifier | None = None
    push: Push | None = None
    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    release: Release | None = None
    schedule: tuple[Cron, ...] = ()
    callable: bool = False
    inputs: Inputs = Inputs()
    concurrency: Concurrency | None = None
    deploy: Deploy | None = None
    report_runner: tuple[Plain, ...] = ("ubuntu-24.04",)
    install: Script | None = None


class CI(Struct, frozen=True, kw_only=True):
    workflow: Workflow = Workflow()
    runner: tuple[Plain, ...]
    cluster: Plain | None = None
    source: Plain | None = None
    against: bool = False
    follow_base: tuple[Plain, ...] = ()
    refs: dict[Plain, Plain] = {}
    arguments: tuple[Plain, ...] = ()
    variables: tuple[Variable, ...] = ()
    secrets: tuple[Variable, ...] = ()
    first: tuple[Plain, ...] = ()
    after: tuple[str, ...] = ()
    timeout: Duration = 86400.0

    def __post_init__(self) -> None:
        if not self.runner:
            raise ValueError("'runner' needs a label.")
        if self.timeout > _LONGEST_JOB:
            raise ValueError("GitHub ends every job after 5 days, so 'timeout' cannot be longer.")
        if len(set(self.sources)) < len(self.sources):
            raise ValueError("a source in 'follow_base' cannot also be in 'source' or 'refs'.")

    @property
    def sources(self) -> list[str]:
        return [*filter(None, [self.source]), *self.follow_base, *(name for name in self.refs if name != self.source)]
