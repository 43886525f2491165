"""Settles which image a job runs. Its command, its cleanup and its coverage run that one, even if the tag moves."""

from __future__ import annotations

import contextlib
import os
import re
from typing import Iterator, Mapping

from rigrun.node.attempt import LONGEST_WAIT, Attempt, Command, EndedEarly
from rigrun.node.containers import docker, images, imports, registry
from rigrun.node.containers.base import Importer
from rigrun.node.containers.container import Container
from rigrun.node.containers.engines import ENGINES
from rigrun.node.containers.images import Image
from rigrun.node.containers.registry import Reference
from rigrun.node.environment import ORIGINAL, select
from rigrun.node.errors import NodeError
from rigrun.node.files import remove
from rigrun.node.locks import acquire_lock
from rigrun.node.reasons import Reason
from rigrun.node.shell import site_environment
from rigrun.node.status import CACHED
from rigrun.node.steps.container import engine_command, engine_environment, temporary_folder


def resolve(attempt: Attempt) -> None:
    container = attempt.job.container
    if not container:
        return
    importer = ENGINES[container.engine].importer
    try:
        if not importer:
            image = _pull(attempt, container._replace(image=docker.spell(container.image)))
        elif images.is_file(container.image):  # a relative one is in the tree that the job starts from
            image = images.identify_file(os.path.join(attempt.job.origin or "/", container.image), container.images)
        else:
            image = _import(attempt, container, importer)
    except NodeError as error:
        raise EndedEarly(Reason.SETUP, str(error)) from None
    attempt.job = attempt.job._replace(
        container=container._replace(image=image.reference, stated_image=container.image)
    )
    attempt.evidence = attempt.evidence._replace(image_id=image.id, image_digest=image.digest)
    if container.is_import_only:
        if os.path.getmtime(image.reference) < attempt.started:
            raise EndedEarly(CACHED)
        attempt.job = attempt.job._replace(container=None)


def is_imported(container: Container, site_setup: str, env: Mapping[str, str]) -> bool:
    """Whether this host can tell that the file is there. If so, no node has to be waited for."""
    engine, name = ENGINES[container.engine], registry.parse(container.image)
    if not (engine.importer and name.registry and imports.versions(container.images, name, engine.importer.suffix)):
        return False
    try:
        settings = {**ORIGINAL, **(site_environment(site_setup) if engine.follows_setup else {}), **env}
        digest = name.digest or registry.current_digest(name, engine.importer.access(name, settings))
    except NodeError:
        return False
    return os.path.exists(_file(container, engine.importer, name, digest))


def _file(container: Container, importer: Importer, name: Reference, version: str) -> str:
    return f"{container.images}/{imports.stem(name)}-{version.rpartition(':')[2]}{importer.suffix}"


def _pull(attempt: Attempt, container: Container) -> Image:
    env = engine_environment(attempt, container)
    policy, image = docker.pull_policy(container), docker.find_image(container, env)
    if policy != "never" and not (image and policy == "missing"):
        if _fetch(attempt, container, docker.pull_command(container)):
            image = docker.find_image(container, env)
        elif policy == "always":
            image = None
    if not image:
        raise NodeError(f"{container.engine} could not get the image {container.image}")
    return image


def _import(attempt: Attempt, container: Container, importer: Importer) -> Image:
    """Two nodes may import it at the same time, but the file only ever appears whole."""
    name = registry.parse(container.image)
    digest = name.digest or _digest_for_run(attempt, container, importer, name)
    # Where no registry says whether the tag has moved, each run imports it anew.
    file = _file(container, importer, name, digest or os.path.basename(attempt.job.run.folder))
    earlier = [other for other in imports.versions(container.images, name, importer.suffix) if other != file]
    with _turn_to_make(attempt, file, f"the import of {container.image}") as is_missing:
        if is_missing and _import_into(attempt, container, importer, name._replace(digest=digest), file):
            imports.remove_unused(container.images, earlier)
    if not os.path.exists(file):
        if digest or not earlier:
            raise NodeError(f"{container.engine} could not import {container.image}")
        attempt.say(f"{container.image} cannot be fetched, so its last import is used")
        file = earlier[-1]
        digest = "".join(f"sha256:{known}" for known in re.findall(r"-([0-9a-f]{64})\.\w+$", file))
    imports.lease(file, LONGEST_WAIT + attempt.job.timeout)
    attempt.say(f"the image is {file}")
    # Two imports of one image differ in their bytes, so the digest identifies it better than a hash.
    return Image(file, digest, digest) if digest else images.identify_file(file, container.images)


def _digest_for_run(attempt: Attempt, container: Container, importer: Importer, name: Reference) -> str:
    """The run's first job asks the registry, and the others take its answer. Empty if there was none."""
    answer = f"{attempt.job.run.folder}/{imports.stem(name)}.digest"
    with _turn_to_make(attempt, answer, f"the digest of {container.image}") as is_missing:
        if is_missing:
            digest = "unknown"
            try:
                if name.registry:
                    digest = registry.current_digest(name, importer.access(name, _with_secrets(attempt, container)))
            except NodeError as error:
                attempt.say(f"it is not known whether {container.image} has moved: {error}")
            with contextlib.suppress(FileExistsError):  # another node was first
                os.symlink(digest, answer)
    return os.readlink(answer).replace("unknown", "")


@contextlib.contextmanager
def _turn_to_make(attempt: Attempt, path: str, what: str) -> Iterator[bool]:
    """Waits while another job of this host makes it. Says whether it is still missing."""
    lock = None
    while not (os.path.lexists(path) or (lock := acquire_lock(attempt.job, os.path.basename(path)))):
        attempt.wait_for(what)
    try:
        yield not os.path.lexists(path)
    finally:
        if lock:
            os.close(lock)


def _import_into(attempt: Attempt, container: Container, importer: Importer, name: Reference, file: str) -> bool:
    partial = f"{file}.{attempt.job.tag}{imports.PARTIAL}"
    os.makedirs(container.images, exist_ok=True)
    try:
        has_passed = _fetch(attempt, container, importer.command(container, name, partial))
        if has_passed and not os.path.exists(file):  # another node's may be in use by now
            os.rename(partial, file)
    finally:
        remove(partial)
    return has_passed


def _with_secrets(attempt: Attempt, container: Container) -> dict[str, str]:
    """A registry's password may be among the job's secrets."""
    return {**engine_environment(attempt, container), **select(attempt.secrets, attempt.job.secrets)}


def _fetch(attempt: Attempt, container: Container, words: list[str]) -> bool:
    with temporary_folder(container, _with_secrets(attempt, container)) as env:
        outcome = attempt.execute(Command(engine_command(words, env), env), attempt.job.folder, imports.IMPORT_SECONDS)
    if outcome.state == Reason.CANCELLED:
        raise EndedEarly(Reason.CANCELLED)
    return outcome.has_passed
