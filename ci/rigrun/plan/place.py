"""Which cluster each job goes to."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from rigrun.errors import UserError, suggest
from rigrun.load.cluster import LOCAL, Cluster, clusters_file
from rigrun.load.suite import JobSpec, Suite
from rigrun.plan.job import Job

NOWHERE = ""  # the cluster of a job whose runner none serves: it can be shown, but not run


class Routing(NamedTuple):
    clusters: Mapping[str, Cluster]
    named: str | None = None  # the cluster that the run must stay on

    @property
    def home(self) -> str:
        return self.named or LOCAL

    def cluster_for(self, spec: JobSpec) -> str:
        if not spec.runner or spec.skip or (self.named and not self.clusters[self.named].runners):
            return self.home
        for name in [self.named] if self.named else self.clusters:
            if any(fnmatchcase(spec.runner, pattern) for pattern in self.clusters[name].runners):
                return name
        return NOWHERE

    def env_of(self, name: str) -> dict[str, str]:
        return {} if name == NOWHERE else self.clusters[name].env

    def check(self, jobs: Sequence[Job], suites: Mapping[str, Suite], *, may_leave: bool) -> None:
        """Refuses what cannot run where it is placed, before any cluster is contacted."""
        for job in jobs:
            if job.cluster == NOWHERE and job.spec.runner:
                raise UserError(f"{job.id} needs the runner '{job.spec.runner}', {self._unserved(job.spec.runner)}")
        for job in (job for job in jobs if not job.skip):
            if job.spec.dedicated and not self.clusters[job.cluster].dedicated:
                raise UserError(
                    f"{job.id} may end other people's work on its nodes. If nobody else uses those of "
                    f"'{job.cluster}', say 'dedicated: true' for it in {clusters_file()}."
                )
            if job.cluster != self.home:
                self._check_away(job, suites[job.suite], may_leave=may_leave)

    def _unserved(self, runner: str) -> str:
        if self.named:
            return f"but '{self.named}' serves only {', '.join(self.clusters[self.named].runners)}."
        served = [pattern for cluster in self.clusters.values() for pattern in cluster.runners]
        hint = f" {suggest(runner, served)}" if served else ""
        return f"which no cluster lists under 'runners' in {clusters_file()}.{hint}"

    def _check_away(self, job: Job, suite: Suite, *, may_leave: bool) -> None:
        cluster = self.clusters[job.cluster]
        if not (may_leave or cluster.runs_in_place):
            raise UserError(
                f"{job.id} would run on the cluster '{job.cluster}', which you did not ask for. "
                "Add --no-rehearse to send each job to its runner's cluster, or --dry-run to see the plan."
            )
        prepares = any(source.prepare for source in suite.spec.sources.values())
        if prepares and (job.spec.source or job.spec.uses) and cluster.env != self.env_of(self.home):
            raise UserError(
                f"{suite.name} prepares its sources once, with one cluster's 'env'. Add --cluster {job.cluster}."
            )
