"""A job's key covers all that can change what it makes, and no secret, port or path of one run."""

from collections.abc import Mapping

from msgspec import Struct

from rigrun.execute.site import Site
from rigrun.hosts.probe import Interpreter
from rigrun.plan.job import Job, digest
from rigrun.stage.store import Tree

_LAYOUT = 1  # of a cache entry


class Inputs(Struct, frozen=True, kw_only=True):
    """What was staged for a job, with paths as its cluster sees them."""

    source: Tree | None = None
    uses: dict[str, Tree] = {}
    files: Tree | None = None
    python: Interpreter | None = None
    salt: str = ""  # changed to force a rebuild

    @property
    def trees(self) -> list[Tree]:
        return [tree for tree in (self.source, self.files, *self.uses.values()) if tree]


def job_key(job: Job, inputs: Inputs, site: Site, keys: Mapping[str, str]) -> str:
    spec = job.spec
    trees = {"": inputs.source, "/": inputs.files, **inputs.uses}
    making = [
        _LAYOUT,
        spec.commands,
        spec.image,
        spec.workdir,
        job.env if spec.run else None,  # a venv with no set-up commands is the same in any environment
        job.builds,
        {name: tree.key for name, tree in trees.items() if tree},
        {need.partition("/")[2]: keys[need] for need in job.needs},
        job.parent and keys[job.parent],
        inputs.python and inputs.python.identity,
        inputs.salt,
        site.hardware,
        site.facts.toolchain,
        site.host.cluster.setup,
    ]
    # Any other change matters only to a resumed run, which repeats the job.
    return digest(making if spec.cache else [making, spec])
