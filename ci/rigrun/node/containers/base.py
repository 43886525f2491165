"""What an engine's module says about it."""

from __future__ import annotations

from typing import Callable, Mapping, NamedTuple, Sequence

from rigrun.node.containers.binds import Bind
from rigrun.node.containers.container import Container
from rigrun.node.containers.registry import Access, Reference


class Request(NamedTuple):
    """One container to start."""

    tag: str
    binds: Sequence[Bind]
    workdir: str
    device_flags: Sequence[str]
    env: Mapping[str, str]  # the engine's own
    owner: int  # the user whose job it is
    scratch: str  # a folder that the engine may make, and that goes with the container
    has_terminal: bool = False


class Start(NamedTuple):
    words: Sequence[str]  # they end with bash, to which its arguments are added
    variables: Mapping[str, str] = {}  # for the job, unless it has its own
    unset: Sequence[str] = ()  # variables that come in with the engine, and are not the job's
    helpers: Sequence[str] = ()  # processes that serve the image's files
    is_under_daemon: bool = False  # so it is no descendant of the supervisor
    hands_back: bool = False  # it may leave files that belong to another user


class Importer(NamedTuple):
    """How an engine that runs files makes one from a registry's image."""

    suffix: str
    command: Callable[[Container, Reference, str], list[str]]  # takes the file to write
    access: Callable[[Reference, Mapping[str, str]], Access]  # takes the engine's variables


class Engine(NamedTuple):
    start: Callable[[Container, Request], Start]
    importer: Importer | None = None  # without one, it keeps images and containers itself, behind Docker's commands
    settings: Sequence[str] = ()  # patterns of the variables that it takes from the job's too
    temporary_variable: str = ""  # names where it unpacks images, and leaves them if it is killed
    follows_setup: bool = False  # the cluster's `setup` may be what provides it
    isolates_devices: bool = False  # a container has only its job's device nodes
    takes_device_flags: bool = True
