"""A suite's declared jobs become the jobs of a plan: one per matrix instance, per venv and per image to import."""

import itertools
import re
from collections import defaultdict
from graphlib import TopologicalSorter

from msgspec.structs import replace

from rigrun.errors import UserError, suggest
from rigrun.load.suite import NO_VENV, JobSpec, Python, Suite
from rigrun.node.venv_notes import WANTED
from rigrun.plan import matrix
from rigrun.plan.imports import with_imports
from rigrun.plan.job import Job, Measuring, Venv, path_variable
from rigrun.plan.place import NOWHERE, Routing

MAX_JOBS = 100_000
MAX_NEEDS = 2_000_000


def expand(suite: Suite, routing: Routing) -> list[Job]:
    """The suite's jobs, each after all that it needs."""
    specs = suite.spec.jobs
    if not specs:
        raise UserError(f"{suite.file}: the suite has no jobs, so it could not pass.")
    if (total := sum(map(matrix.size, specs.values()))) > MAX_JOBS:
        raise UserError(f"{suite.file}: the matrices make {total:,} jobs, above the limit of {MAX_JOBS:,}.")
    expansion = _Expansion(suite, routing)
    order = TopologicalSorter(dict.fromkeys(specs, ()))
    for name, spec in specs.items():
        order.add(name, *spec.follows)
    for name in order.static_order():
        expansion.add(name)
    jobs = [*expansion.venvs.values(), *itertools.chain.from_iterable(expansion.instances.values())]
    return with_imports(jobs, routing)


def _reads(job: Job, need: Job) -> bool:
    """Whether the need does more than order the two."""
    if job.spec.skip or need.skip:
        return False
    variables = "|".join(path_variable(prefix, need.declared_name) for prefix in ("TREE", "FILES"))
    return job.spec.parent == need.declared_name or bool(re.search(rf"\b({variables})\b", "\n".join(job.spec.commands)))


class _Expansion:
    def __init__(self, suite: Suite, routing: Routing) -> None:
        self.suite = suite
        self.routing = routing
        self.venvs: dict[str, Job] = {}
        self.instances: dict[str, list[Job]] = {}
        self.indexes: dict[tuple[str, tuple[str, ...]], _Index] = {}
        self.edges = 0
        self.rows = {name: self.rows_of(name, spec) for name, spec in suite.spec.jobs.items()}
        measured = sum(len(self.rows[name]) for name, it in suite.spec.jobs.items() if it.coverage and not it.skip)
        self.measuring = Measuring(suite.spec.coverage, measured) if suite.spec.coverage else None

    def refuse(self, name: str, problem: str) -> UserError:
        return UserError(f"{self.suite.file}: jobs.{name}: {problem}")

    def job(self, name: str, spec: JobSpec, row: dict[str, str], cluster: str) -> Job:
        return Job(
            id=f"{self.suite.name}/{name}",
            suite=self.suite.name,
            name=name,
            spec=spec,
            cluster=cluster,
            rehearsal=self.suite.rehearsal,
            matrix=row,
            env=self.suite.spec.env | self.routing.env_of(cluster) | spec.env | row,
        )

    def rows_of(self, declared: str, spec: JobSpec) -> list[matrix.Instance]:
        try:
            rows = matrix.instances(spec)
        except ValueError as error:
            raise self.refuse(f"{declared}.matrix", str(error)) from None
        if not rows:
            raise self.refuse(declared, "its matrix is empty, so it would never run.")
        venvs = [*self.suite.spec.venvs, NO_VENV]
        for venv in {row.spec.venv for row in rows if row.spec.venv is not None}.difference(venvs):
            raise self.refuse(f"{declared}.matrix", f"there is no venv '{venv}'. {suggest(venv, venvs)}")
        return rows

    def add(self, declared: str) -> None:
        jobs: dict[str, Job] = {}
        for row, variables, spec in self.rows[declared]:
            name = f"{declared}[{','.join(row.values())}]" if row else declared
            if name in jobs:
                raise self.refuse(declared, f"its matrix makes '{name}' twice.")
            job = self.job(name, spec, variables, self.routing.cluster_for(spec))
            jobs[name] = self.connect(replace(job, matrix=row), self.venv_of(spec, job.cluster))
            if clash := jobs[name].env.keys() & {*spec.secrets, *spec.ports}:
                raise self.refuse(declared, f"{min(clash)} is a secret or a port, but is also given a value.")
        self.instances[declared] = list(jobs.values())

    def connect(self, job: Job, venv: str | None) -> Job:
        parents = self.agreeing(job, job.spec.parent) if job.spec.parent else []
        if len(parents) > 1:
            raise self.refuse(job.name, f"'from' fits {len(parents)} jobs; give this job the same matrix keys.")
        needs = parents + [need for declared in job.spec.needs for need in self.agreeing(job, declared)]
        after = [need for declared in job.spec.after for need in self.agreeing(job, declared)]
        self.edges += len(needs) + len(after)
        if self.edges > MAX_NEEDS:
            raise self.refuse(job.name, f"the plan has more than the limit of {MAX_NEEDS:,} needs.")
        for need in needs + after:
            if need.cluster != job.cluster and NOWHERE not in (need.cluster, job.cluster) and _reads(job, need):
                apart = f"it runs on '{job.cluster}', so it cannot read what {need.name} leaves on '{need.cluster}'"
                raise self.refuse(job.name, f"{apart}. Give both the same 'runner'.")
        if job.spec.cache and (several := next((it for it in job.spec.needs if self.is_gathered(job, it)), None)):
            raise self.refuse(job.name, f"it reads the files of the matrix '{several}', so it takes no 'cache'.")
        inherited_skip = next((f"needs {need.name}, which is skipped" for need in needs if need.skip), None)
        return replace(
            job,
            needs=tuple(dict.fromkeys([*filter(None, [venv]), *(need.id for need in needs + after)])),
            after=tuple(need.id for need in after),
            parent=parents[0].id if parents else None,
            venv=venv,
            skip=job.spec.skip or inherited_skip,
            measuring=self.measuring,
        )

    def is_gathered(self, job: Job, declared: str) -> bool:
        first, *others = self.agreeing(job, declared)
        return bool(others) and _reads(job, first)

    def agreeing(self, job: Job, declared: str) -> list[Job]:
        """The instances of a needed job that agree with this one on the matrix keys that both have."""
        key = (declared, tuple(job.matrix))
        if key not in self.indexes:
            self.indexes[key] = _Index(self.instances[declared], key[1])
        if found := self.indexes[key].find(job.matrix):
            return found
        raise self.refuse(job.name, f"it needs '{declared}', but no instance of that has the same matrix values.")

    def venv_of(self, spec: JobSpec, cluster: str) -> str | None:
        python = self.suite.spec.python_of(spec.venv)
        if python is None or spec.venv == NO_VENV or spec.image:
            return None
        labels = ",".join(filter(None, [spec.venv, None if cluster == self.routing.home else f"@{cluster}"]))
        name = f"venv[{labels}]" if labels else "venv"
        if name not in self.venvs:
            self.venvs[name] = self.venv_job(name, python, cluster)
        return self.venvs[name].id

    def venv_job(self, name: str, python: Python, cluster: str) -> Job:
        spec = JobSpec(
            run=python.setup or "",
            source=python.source,
            uses=python.uses,
            env=python.env,
            timeout=python.timeout,
            ccache=python.ccache,
            cache=True,
        )
        requirements = self.suite.requirements[python.requirements] if python.requirements else ""
        if python.requirements and python.vendor:
            requirements += "".join(f"\n{WANTED}{line}" for line in self.suite.wanted[python.requirements])
        venv = Venv(version=python.version, requirements=requirements, vendor=python.vendor)
        return replace(self.job(name, spec, {}, cluster), builds=venv)


class _Index:
    """Finds agreeing instances without comparing every pair. Rows of a list matrix may differ in their keys."""

    def __init__(self, instances: list[Job], keys: tuple[str, ...]) -> None:
        self.groups: dict[tuple[str, ...], dict[tuple[str, ...], list[Job]]] = defaultdict(lambda: defaultdict(list))
        for job in instances:
            shared = tuple(key for key in keys if key in job.matrix)
            self.groups[shared][tuple(job.matrix[key] for key in shared)].append(job)

    def find(self, row: dict[str, str]) -> list[Job]:
        return [job for shared, group in self.groups.items() for job in group[tuple(row[key] for key in shared)]]
