"""What a run keeps under a cluster's root. The run's id is all that this needs, so it works after any crash."""

import time
from collections.abc import Iterable

from msgspec import Struct

from rigrun.execute.attempt import ANY_SERIAL, Attempt, run_tag
from rigrun.hosts.host import Host
from rigrun.hosts.shell import compose

LEASE_SLACK = 86400.0


class RunOnHost(Struct, frozen=True):
    host: Host
    root: str
    id: str

    @property
    def folder(self) -> str:
        return f"{self.root}/runs/{self.id}"

    def open(self, uses: Iterable[str]) -> None:
        """Withdraws any earlier order to stop, and tells `invoke clean` what the run needs."""
        self.host.ask(compose("execute/open_run.sh", folder=self.folder, uses=uses, lease=_lease(0)))

    def renew(self, seconds: float, uses: Iterable[str] = ()) -> None:
        self.host.run(compose("execute/renew_run.sh", folder=self.folder, lease=_lease(seconds), uses=uses))

    def stop(self) -> None:
        """Ends every process, Slurm job and container of the run. The stop file reaches those only just starting."""
        self._stop(run_tag(self.id) + ANY_SERIAL, "work", whole_run=True)

    def stop_attempt(self, attempt: Attempt) -> None:
        job_folder = attempt.folder.removeprefix("jobs/").rpartition("/")[0]
        self._stop(attempt.tag, f"work/{job_folder}", whole_run=False)

    def close(self, *, keep_trees: bool) -> None:
        script = compose("execute/job.sh", "execute/close_run.sh", folder=self.folder, keep_trees=keep_trees)
        self.host.run(script, timeout=5 if keep_trees else None)

    def _stop(self, tags: str, work: str, *, whole_run: bool) -> None:
        cluster = self.host.cluster
        script = compose(
            "execute/processes.sh",
            "execute/slurm_jobs.sh",
            "execute/stop.sh",
            tags=tags,
            folder=self.folder,
            work=f"{self.folder}/{work}",
            whole_run=whole_run,
            has_slurm=bool(cluster.slurm),
            engine=cluster.containers.command if cluster.containers else (),
        )
        self.host.ask(script, timeout=60)


def _lease(seconds: float) -> int:
    return int(time.time() + seconds + LEASE_SLACK)
