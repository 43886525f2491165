"""Describes an attempt's container in the node program's terms."""

import shlex

from rigrun.execute.site import Site
from rigrun.hosts.environment import SCHEDULER_VARIABLES
from rigrun.node.containers.container import Container
from rigrun.plan.job import Job


def describe_container(job: Job, site: Site) -> Container | None:
    cluster = site.host.cluster
    if not job.spec.image:
        return None
    containers = cluster.containers
    assert containers, "the checks refuse an image where there is no engine"
    stated = job.spec.run_options
    own = stated.get(containers.engine, ()) if isinstance(stated, dict) else stated
    return Container(
        image=job.spec.image,
        workdir=job.spec.workdir,
        engine=containers.engine,
        options=containers.options,
        run_options=[*containers.run_options, *(word for text in own for word in shlex.split(text))],
        mounts=containers.mounts,
        writable=sorted({path for name in job.spec.paths if not containers.mounted_from(path := job.env[name])}),
        passed_on=[*cluster.pass_env, *SCHEDULER_VARIABLES],
        images=containers.images or f"{site.facts.root}/images",
        is_import_only=job.imports_image,
    )
