"""A run on one cluster: opening, stopping and closing it. Only its id is needed, so this works after any crash."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from rigrun.execute.attempt import Attempt, run_tag
from rigrun.hosts.channel import retry_if_dropped
from rigrun.hosts.host import Host
from rigrun.node import places, runs
from rigrun.node.job import Run
from rigrun.node.schedulers import DIRECT
from rigrun.node.tracking import Watch
from rigrun.plan.job import Job, digest

_DIRECT_GRACE = 2.0  # for a supervisor that has only just been forked


class RunOnHost(Struct, frozen=True):
    host: Host
    root: str
    id: str

    @property
    def folder(self) -> str:
        return f"{self.root}/runs/{self.id}"

    @property
    def on_node(self) -> Run:
        cluster = self.host.cluster
        engine = cluster.containers.command if cluster.containers else ()
        return Run(self.folder, run_tag(self.id), cluster.scheduler, engine)

    def folder_of(self, attempt: Attempt, local_folder: Path) -> str:
        """As the cluster sees it. On this machine, jobs write straight into the run's own folder."""
        return f"{local_folder if self.host.cluster.runs_in_place else self.folder}/{attempt.folder}"

    def work_of(self, job: Job) -> str:
        """Its path is as long as a cache entry's, so that a copy of one can be moved to the other."""
        return f"{self.folder}/work/{digest(job.id)[:15]}{places.ENDING}"

    def watch_for(self, job: Job, attempt: Attempt, local_folder: Path) -> Watch:
        batch = self.host.cluster.batch if attempt.is_batch else None
        return Watch(
            run=self.on_node,
            tag=attempt.tag,
            folder=self.folder_of(attempt, local_folder),
            work=self.work_of(job),
            scheduler=self.host.cluster.scheduler if batch else DIRECT,
            timeout=job.total_timeout,
            queue_timeout=batch.queue_timeout if batch else job.timeout,
            grace=batch.grace if batch else _DIRECT_GRACE,
        )

    def open(self, uses: Iterable[str]) -> None:
        self.host.remote(runs.open_run)(self.on_node, list(uses))

    def stop(self, patience: float = 5) -> None:
        """Raises if anything is left after `patience` seconds, and names it."""
        retry_if_dropped(lambda: self.host.remote(runs.stop_run, patience + 55)(self.on_node, patience), 0)

    def stop_attempt(self, attempt: Attempt) -> None:
        self.host.remote(runs.stop_attempt)(self.on_node, attempt.tag)

    def close(self, *, keep_trees: bool) -> None:
        self.host.remote(runs.close_run, 5 if keep_trees else 3600)(self.on_node, keep_trees=keep_trees)
