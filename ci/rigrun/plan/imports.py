"""Under a scheduler an image is imported by a job of its own, so that it costs no other job's time or devices."""

from collections import defaultdict

from msgspec.structs import replace

from rigrun.node.containers.engines import ENGINES
from rigrun.node.containers.images import is_file
from rigrun.plan.job import Job
from rigrun.plan.place import NOWHERE, Routing


def with_imports(jobs: list[Job], routing: Routing) -> list[Job]:
    users: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job in jobs:
        if job.spec.image and not (job.skip or job.spec.login or job.cluster == NOWHERE or is_file(job.spec.image)):
            users[job.spec.image, job.cluster].append(job)
    imports = []
    changed: dict[str, Job] = {}
    for (image, name), some in users.items():
        cluster = routing.clusters[name]
        if cluster.batch and cluster.containers and ENGINES[cluster.containers.engine].importer:
            label = f"import-image[{image}{'' if name == routing.home else f',@{name}'}]"
            imports.append(added := _import_job(label, some))
            changed |= {job.id: replace(job, needs=(*job.needs, added.id), image_import=added.id) for job in some}
    return [*imports, *(changed.get(job.id, job) for job in jobs)]


def _import_job(name: str, users: list[Job]) -> Job:
    """A secret that all of them have may be the registry's password. It goes where the first of them would."""
    first = users[0]
    secrets = tuple(secret for secret in first.spec.secrets if all(secret in job.spec.secrets for job in users))
    return Job(
        id=f"{first.suite}/{name}",
        suite=first.suite,
        name=name,
        spec=replace(first.spec.image_import, secrets=secrets),
        cluster=first.cluster,
        rehearsal=first.rehearsal,
        env=first.env,
        imports_image=True,
    )
