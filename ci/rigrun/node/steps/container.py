"""Runs a job's command in its image. The supervisor stays outside, so the image needs only bash."""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
from typing import Iterator, Mapping, Sequence

from rigrun.node import commands, container_hangs, processes
from rigrun.node.accelerators import ACCELERATORS, ALL_DEVICE_VARIABLES
from rigrun.node.accelerators.base import Exposure
from rigrun.node.attempt import Attempt, Command, Outcome
from rigrun.node.containers import docker, images, podman
from rigrun.node.containers.base import Request, Start
from rigrun.node.containers.binds import Bind
from rigrun.node.containers.container import Container
from rigrun.node.containers.engines import ENGINES
from rigrun.node.environment import select
from rigrun.node.errors import NodeError
from rigrun.node.files import describe_error, remove, walk, write_text
from rigrun.node.reasons import Reason
from rigrun.node.shell import read_script, site_environment, with_variables

# The command and its variables go in on standard input, so no list of arguments and no `inspect` shows a secret.
# Unlike `bash -s`, this fails if the input does not arrive.
_START = 'read -r -d "" && eval "$REPLY"'
_CANNOT_START, _KILLED = 125, 137
_HAND_BACK_SECONDS = 600


def wake_engine(attempt: Attempt) -> None:
    """Rootless podman keeps a helper for all of a user's containers. Started here, it is not taken for the job's."""
    container = attempt.job.container
    if container and podman.is_rootless(container):
        processes.adopt_orphans(False)
        processes.tag_children(None)
        commands.run([*container.command, "ps"], 60)
        processes.tag_children(attempt.job.tag)
        processes.adopt_orphans()


def engine_environment(attempt: Attempt, container: Container) -> dict[str, str]:
    job, engine = attempt.job, ENGINES[container.engine]
    site = site_environment(with_variables(job.site_setup, job.env)) if engine.follows_setup else {}
    provided = select(site, ("PATH", "LD_LIBRARY_PATH", *engine.settings), job.withheld)
    return {**attempt.inherited, **provided, **select(job.env, engine.settings)}


def engine_command(words: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """Its program is on the engine's PATH, which need not be the supervisor's."""
    return [shutil.which(words[0], path=env.get("PATH")) or words[0], *words[1:]]


@contextlib.contextmanager
def temporary_folder(container: Container, env: Mapping[str, str]) -> Iterator[Mapping[str, str]]:
    """The engine's variables, with a folder of its own that goes afterwards."""
    import tempfile

    variable = ENGINES[container.engine].temporary_variable
    place = env.get(variable) or env.get("TMPDIR") or "/tmp"
    if not (variable and os.access(place, os.W_OK)):
        yield env
        return
    folder = tempfile.mkdtemp(prefix="rigrun-", dir=place)
    try:
        yield {**env, variable: folder}
    finally:
        with contextlib.suppress(OSError):
            remove(folder)


def run(
    attempt: Attempt,
    container: Container,
    text: str,
    env: dict[str, str],
    limits: tuple[float, float | None],
    *,
    is_cleanup: bool,
) -> Outcome:
    job = attempt.job
    if _has_changed(attempt, container):
        return Outcome(Reason.SETUP, note=f"{container.image} changed after the job had begun")
    try:
        command, start = _command(attempt, container, text, env)
    except (NodeError, OSError) as error:
        attempt.say(describe_error(error) if isinstance(error, OSError) else str(error))
        return Outcome(Reason.EXIT, _CANNOT_START)
    with temporary_folder(container, command.env) as variables:
        outcome = attempt.execute(command._replace(env=variables), job.tree, *limits, is_cleanup=is_cleanup)
    left = _remove(attempt, container)
    was_ended = outcome.state != Reason.EXIT or outcome.code in (None, _KILLED)
    if start.hands_back and was_ended and not left and any(map(_has_foreign_files, (job.folder, job.work))):
        survivors = attempt.survivors  # a container that does nothing else finishes the handing back
        attempt.execute(_command(attempt, container, ":", {})[0], job.tree, _HAND_BACK_SECONDS, is_cleanup=True)
        attempt.survivors, left = survivors, _remove(attempt, container)
    if not left:
        return outcome
    attempt.fail(Reason.CLEANUP, left)
    return Outcome(Reason.CLEANUP if outcome.has_passed else outcome.state, outcome.code, left)


def _has_foreign_files(folder: str) -> bool:
    return any(about.st_uid != os.geteuid() for _, about in walk(folder, skip_unreadable=True))


def _has_changed(attempt: Attempt, container: Container) -> bool:
    """A user's file can be replaced. An id cannot, nor can a file that is named by its digest."""
    if not images.is_file(container.image) or attempt.evidence.image_digest:
        return False
    try:
        return images.identify_file(container.image, container.images).id != attempt.evidence.image_id
    except OSError:
        return True


def _command(attempt: Attempt, container: Container, text: str, env: dict[str, str]) -> tuple[Command, Start]:
    job, exposure = attempt.job, _expose_devices(attempt, container)
    request = Request(
        tag=job.tag,
        binds=_binds(attempt, container, exposure),
        workdir=container.workdir or job.tree,
        device_flags=exposure.flags,
        env=engine_environment(attempt, container),
        owner=os.geteuid(),
        scratch=_scratch(attempt),
        has_terminal=job.has_terminal,
    )
    start = ENGINES[container.engine].start(container, request)
    passed_on = select(attempt.inherited, container.passed_on)
    feed = _feed(attempt, start, text, {**start.variables, **passed_on, **env, **exposure.variables})
    command = Command(engine_command([*start.words, "-c", _START], request.env), request.env, feed, start.helpers)
    if start.is_under_daemon:
        engine = engine_command(container.command, request.env)
        command = command._replace(contained=container_hangs.reach(job, engine, request.env))
    return command, start


def fed_by_file(command: Command, file: str) -> list[str]:
    """Its words, for a container whose input is to be the user's. The private file is emptied once it is read."""
    write_text(file, os.fsdecode(command.feed or b""), mode=0o600)
    name = shlex.quote(file)
    return [*command.words[:-1], f'is_attached=1; read -r -d "" <{name} && : >{name} && eval "$REPLY"']


def _feed(attempt: Attempt, start: Start, text: str, variables: dict[str, str]) -> bytes:
    job = attempt.job
    owned = [job.folder, job.work, *filter(None, [job.shared_files])] if start.hands_back else []
    # A scheduler's step is given every vendor's variable anew, and a driver may apply one after the other.
    foreign = [*start.unset, *(ALL_DEVICE_VARIABLES if attempt.devices else ())]
    arguments = [text, *(f"{name}={value}" for name, value in variables.items())]
    lines = [f"owned=({shlex.join(owned)})", f"foreign=({shlex.join(foreign)})", f"set -- {shlex.join(arguments)}"]
    lines.append(
        f"is_under_daemon={start.is_under_daemon:d} needs_chown={start.is_under_daemon and os.geteuid() != 0:d}"
    )
    return os.fsencode("\n".join([*lines, read_script("containers/entry.sh")]) + "\0")


def _scratch(attempt: Attempt) -> str:
    """In the run's folder, so that it goes with the run even if the supervisor is killed."""
    return f"{attempt.job.run.folder}/scratch/{attempt.job.tag}"


def _remove(attempt: Attempt, container: Container) -> str:
    """Says what is left."""
    tag = attempt.job.tag
    try:
        remove(_scratch(attempt))
        left = [] if ENGINES[container.engine].importer else docker.remove_all(container.command, tag)
    except OSError as error:
        return describe_error(error)
    except NodeError as error:
        return f"container {docker.container_name(tag)} could not be removed: {error}"
    return f"container {', '.join(left)} could not be removed" if left else ""


def _binds(attempt: Attempt, container: Container, exposure: Exposure) -> list[Bind]:
    """Each path is mounted at its own place, unless the cluster mounts something there."""
    job = attempt.job
    own = [Bind(job.folder, job.folder), Bind(job.work, job.work)]
    own += [Bind(job.tree, container.workdir)] if container.workdir else []
    shared = [Bind(path, path) for path in (*container.writable, *attempt.writable)]
    shared += [Bind(path, path, is_read_only=True) for path in (*attempt.seals, *attempt.readable, *exposure.read_only)]
    taken = {mount.split(":")[1] for mount in container.mounts}
    return own + [bind for bind in shared if bind.target not in taken]


def _expose_devices(attempt: Attempt, container: Container) -> Exposure:
    """Where the engine can, a container gets only its job's device nodes, and sees them numbered from 0."""
    devices, engine = attempt.job.devices, ENGINES[container.engine]
    as_on_host = Exposure(variables=select(attempt.inherited, ALL_DEVICE_VARIABLES) if attempt.devices else {})
    if not devices.needed and engine.isolates_devices:
        return Exposure([flag for accelerator in ACCELERATORS.values() for flag in accelerator.hiding_flags])
    if not (devices.needed and devices.kind and devices.are_real and engine.takes_device_flags):
        return as_on_host
    accelerator = ACCELERATORS[devices.kind]
    if not attempt.devices:
        raise NodeError(f"the scheduler did not set {accelerator.variable}, so the container's devices are unknown")
    exposure = accelerator.expose(container.engine, attempt.devices)
    if not engine.isolates_devices:
        return exposure._replace(variables=as_on_host.variables)
    numbers = [str(number) for number in range(len(attempt.devices))]
    return exposure._replace(variables={**accelerator.variables_for(numbers), "RIGRUN_DEVICES": ",".join(numbers)})
