"""Docker. Podman takes the same commands."""

from __future__ import annotations

import json
import re
import time
from typing import Mapping, Sequence

from rigrun.node import commands
from rigrun.node.containers.base import Engine, Request, Start
from rigrun.node.containers.container import Container
from rigrun.node.containers.images import Image
from rigrun.node.errors import NodeError

_PREFIX = "rigrun-"
# The options of `run` that `pull` takes too.
_PULL_OPTIONS = ("--platform", "--arch", "--os", "--variant", "--authfile", "--cert-dir", "--creds", "--decryption-key")
_PULL_SWITCHES = ("--tls-verify", "--disable-content-trust")
_REMOVAL_SECONDS = 20


def check(engine: Sequence[str]) -> str:
    """Its complaint, if it does not work."""
    done = commands.run([*engine, "ps", "--quiet"], 30)
    return done.complaint if done.status else ""


def spell(name: str) -> str:
    """A name that was written for another engine."""
    return re.sub("^docker://", "", name).replace("#", "/")


def find_image(container: Container, env: Mapping[str, str]) -> Image | None:
    """The one that has this name now, if the engine has it."""
    done = commands.run([*container.command, "image", "inspect", container.image], 60, env)
    if done.status:
        return None
    about = json.loads(done.text)[0]
    served = [name.rpartition("@")[2] for name in about.get("RepoDigests") or ()]
    digest = container.image.partition("@")[2] or next(iter(served), "")
    return Image(about["Id"], about["Id"], digest)


def pull_policy(container: Container) -> str:
    """An image that is here may be another platform's, which only a pull tells."""
    policies, others = take_options(container.run_options, ["--pull"])
    if policies:
        return policies[-1].partition("=")[2]
    return "newer" if take_options(others, _PULL_OPTIONS[:4])[0] else "missing"


def pull_command(container: Container) -> list[str]:
    options, others = take_options(container.run_options, _PULL_OPTIONS)
    switches = [word for word in others if word.partition("=")[0] in _PULL_SWITCHES]
    return [*container.command, "pull", *options, *switches, container.image]


def take_options(words: Sequence[str], names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The options with these names, each as `--name=value`, and the other words."""
    taken, others, rest = [], [], iter(words)
    for word in rest:
        if word.partition("=")[0] in names:
            taken.append(word if "=" in word else f"{word}={next(rest, '')}")
        else:
            others.append(word)
    return taken, others


def container_name(tag: str) -> str:
    return _PREFIX + tag


def run_command(container: Container, request: Request) -> list[str]:
    # Networks add up, where other options replace ours.
    network = [] if any(option.startswith("--net") for option in container.run_options) else ["--network", "host"]
    # The host's /dev/shm cannot be given a size.
    ipc = [] if take_options(container.run_options, ["--shm-size"])[0] else ["--ipc", "host"]
    return [
        *container.command,
        *("run", "--rm", "--interactive", "--name", container_name(request.tag), "--label", "rigrun"),
        *["--tty"] * request.has_terminal,
        *("--log-driver", "none"),  # the engine's own log would keep the output with its secrets unmasked
        *("--stop-timeout", "0", "--user", "0", *ipc, "--workdir", request.workdir, "--entrypoint", "bash"),
        *(word for mount in container.mounts for word in ("--volume", mount)),
        *(word for bind in request.binds for word in ("--mount", bind.mount_option)),
        *request.device_flags,
        *take_options(container.run_options, ["--pull"])[1],  # an id cannot be pulled
        *network,
        container.image,
    ]


def _start(container: Container, request: Request) -> Start:
    # git refuses root a repository that another user owns, unless this names that user.
    variables = {"SUDO_UID": str(request.owner)} if request.owner else {}
    return Start(run_command(container, request), variables, is_under_daemon=True, hands_back=True)


def remove_all(engine: Sequence[str], tag_prefix: str) -> list[str]:
    """Removes the containers of these attempts, and returns the names of those that are left."""
    names = _find(engine, tag_prefix)
    if not names:
        return []
    commands.run([*engine, "kill", *names], 20)
    commands.run([*engine, "rm", "--force", *names], 20)
    deadline = time.monotonic() + _REMOVAL_SECONDS  # `rm` does not wait for a removal that `run --rm` began
    while (names := _find(engine, tag_prefix)) and time.monotonic() < deadline:
        time.sleep(0.2)
    return names


def _find(engine: Sequence[str], tag_prefix: str) -> list[str]:
    done = commands.run([*engine, "ps", "--all", "--filter", "label=rigrun", "--format", "{{.Names}}"], 20)
    if done.status and done.status != commands.NOT_FOUND:
        raise NodeError(f"{engine[0]} does not answer, so containers may remain")
    return [name for name in done.text.split() if name.startswith(_PREFIX + tag_prefix)]


ENGINE = Engine(start=_start, isolates_devices=True)
