"""Finds the suites that have a `ci` block, checks what those name, and groups them into workflows."""

from collections.abc import Collection, Iterable
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from rigrun.errors import UserError, suggest
from rigrun.hosts.process import GIT_TOKENS
from rigrun.load.catalog import suite_files, suites_folder
from rigrun.load.ci import CI, identifier
from rigrun.load.cluster import load_clusters
from rigrun.load.convert import Where
from rigrun.load.document import Mapping, Place
from rigrun.load.loader import read_spec
from rigrun.load.suite import SuiteSpec

PATHS_JOB = "changed-paths"
OWN_JOBS = (PATHS_JOB, "approve", "report", "deploy")
OWN_VARIABLES = ("SOURCE", "UPSTREAM", "HEAD_SHA", "BASE_REF", "FOLLOW_BASE", "ASKED_REF", "TYPED", GIT_TOKENS)


class Member(NamedTuple):
    """A suite of a workflow."""

    name: str
    file: Path
    spec: SuiteSpec
    ci: CI
    document: Mapping
    where: Where

    @property
    def secrets(self) -> list[str]:
        return sorted({*self.ci.secrets, *(name for job in self.spec.jobs.values() for name in job.secrets)})

    @property
    def first_job(self) -> str:
        return f"{self.name}-first"

    @property
    def own_sources(self) -> dict[str, Path]:
        """Those whose url is the repository that holds the suite."""
        folders = {name: Path(source.url) for name, source in self.spec.sources.items() if source.url}
        return {name: folder for name, folder in folders.items() if folder in self.file.resolve().parents}

    def refuse(self, problem: str, *keys: str) -> UserError:
        return self.where.inside(self.document, "ci", *keys).refuse(problem)

    def refer(self, names: Iterable[str | None], kind: str, known: Collection[str], *keys: str) -> None:
        for name in names:
            if name is not None and name not in known:
                raise self.refuse(f"there is no {kind} '{name}'. {suggest(name, known)}", *keys)


def gather() -> dict[str, list[Member]]:
    """Each workflow's suites, in their order."""
    workflows: dict[str, list[Member]] = {}
    clusters = load_clusters()
    for name, file in suite_files().items():
        spec, document = read_spec(file)
        if spec.ci:
            member = Member(name, file, spec, spec.ci, document, Where(Place(file, 0)))
            _check(member, clusters)
            workflows.setdefault(spec.ci.workflow.name or name, []).append(member)
    if not workflows:
        raise UserError(f"no suite in {suites_folder()} has a 'ci' block, such as ci: {{runner: gpu, cluster: local}}.")
    return {name: _ordered(name, members) for name, members in sorted(workflows.items())}


def _check(member: Member, clusters: Collection[str]) -> None:
    ci, spec = member.ci, member.spec
    try:
        identifier(member.name)
    except ValueError as error:
        raise member.refuse(f"{error} Rename the suite's folder.") from None
    if not ci.cluster and spec.accelerator != "any":
        raise member.refuse("the key 'cluster' is missing. Write 'local' for the runner itself.")
    if not ci.source and (ci.against or ci.follow_base or ci.workflow.inputs.ref or ci.workflow.deploy):
        raise member.refuse(
            "'against', 'follow_base', 'deploy' and a 'ref' input need 'source', the source under test."
        )
    member.refer([ci.cluster], "cluster", clusters, "cluster")
    if ci.workflow.deploy:
        member.refer([ci.workflow.deploy.cluster], "cluster", clusters, "workflow", "deploy", "cluster")
        if ci.arguments or ci.refs:
            raise member.refuse("'deploy' takes only a whole run of the tag, with no 'arguments' or 'refs'.")
    member.refer(ci.sources, "source with a url called", [name for name, it in spec.sources.items() if it.url])
    if taken := {*ci.variables, *member.secrets}.intersection(OWN_VARIABLES):
        raise member.refuse(f"{min(taken)} is set by the workflow. Give the variable or secret another name.")
    member.refer(ci.first, "job", spec.jobs, "first")


def _ordered(workflow: str, members: list[Member]) -> list[Member]:
    by_name = {member.name: member for member in members}
    taken = {*OWN_JOBS, *(member.first_job for member in members if member.ci.first)}
    for member in members:
        if member.ci.workflow != members[0].ci.workflow:
            problem = f"{members[0].name} describes the workflow '{workflow}' differently. Share one with 'extends'."
            raise member.refuse(problem, "workflow")
        if member.name.lower() in taken:
            raise member.refuse(f"the workflow has a job '{member.name}' of its own. Rename the suite's folder.")
        member.refer(member.ci.after, f"suite of the workflow '{workflow}' called", by_name, "after")
    try:
        return [by_name[name] for name in TopologicalSorter({m.name: m.ci.after for m in members}).static_order()]
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise by_name[cycle[0]].refuse(f"this is a cycle: {' -> '.join(cycle)}.", "after") from None
