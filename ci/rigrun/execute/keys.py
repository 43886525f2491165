"""A job's key covers all that can change what it makes, and no secret, port or path of one run."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from rigrun.execute.site import Site
from rigrun.node.probe import Interpreter
from rigrun.plan.job import Job, digest
from rigrun.stage.store import Tree

_LAYOUT = 1  # of a cache entry
_VENDOR_VENV_LAYOUT = 2
# Every key of a job counts towards its cache key, a newly added one too, unless it is listed here.
NOT_COUNTING = {
    *("cache", "ccache", "secrets", "ports", "timeout", "silence", "retries", "exclusive", "dedicated", "logs", "skip"),
}
# These count by what they stand for, so that renaming a source or a job rebuilds nothing.
_COUNTED_BY_CONTENT = {
    "run",
    "cleanup",
    "service",
    "image",
    "workdir",
    "env",
    "source",
    "uses",
    "from",
    "needs",
    "venv",
}


class Inputs(Struct, frozen=True, kw_only=True):
    """What was staged for a job, with paths as its cluster sees them."""

    source: Tree | None = None
    uses: dict[str, Tree] = {}
    files: Tree | None = None
    python: Interpreter | None = None
    toolkit: dict[str, str] = {}
    salt: str = ""  # changed to force a rebuild
    baseline: "Inputs | None" = None

    @property
    def trees(self) -> list[Tree]:
        own = [tree for tree in (self.source, self.files, *self.uses.values()) if tree]
        return own + (self.baseline.trees if self.baseline else [])


def job_key(job: Job, inputs: Inputs, site: Site, keys: Mapping[str, str]) -> str:
    spec = job.spec
    trees = {"": inputs.source, "/": inputs.files, **inputs.uses}
    making = [
        _VENDOR_VENV_LAYOUT if job.builds and job.builds.vendor else _LAYOUT,
        spec.commands,
        spec.image,
        spec.workdir,
        inputs.toolkit | job.env if spec.run else None,  # a venv with no set-up commands is the same in any environment
        job.builds,
        {name: tree.key for name, tree in trees.items() if tree},
        {job.as_keyed(need).partition("/")[2]: keys.get(need) for need in job.needs if need != job.image_import},
        job.parent and keys[job.parent],
        inputs.python and inputs.python.identity,
        inputs.salt,
        site.hardware,
        site.facts.toolchain,
        site.host.cluster.setup,
    ]
    if not spec.cache:  # any change at all makes a resumed run repeat the job
        return digest([making, spec])
    stated = msgspec.to_builtins(spec)
    others = {key: stated[key] for key in stated.keys() - NOT_COUNTING - _COUNTED_BY_CONTENT}
    return digest([making, others] if others else making)
