"""What is asked of Slurm for a job, and what its answers mean."""

import math

from msgspec.structs import asdict, replace

from rigrun.execute.attempt import Status
from rigrun.execute.launch import Launch
from rigrun.load.cluster import Slurm
from rigrun.load.suite import Resources
from rigrun.plan.job import Job
from rigrun.results import Problem, Reason

# The script's own limit comes first. This leaves room for copying the tree, and for the clean-up.
_MARGIN_MINUTES = 15
# Any state that is not named here counts as unfinished.
ENDED_BY_ITSELF = ("COMPLETED", "FAILED")
ENDED_BY_SLURM = {
    "CANCELLED": Problem(Reason.CANCELLED, "it was cancelled in Slurm, from outside this run"),
    "TIMEOUT": Problem(Reason.TIMEOUT, "Slurm ended it at its time limit"),
    "DEADLINE": Problem(Reason.TIMEOUT, "Slurm ended it at its deadline"),
    "OUT_OF_MEMORY": Problem(Reason.OUT_OF_MEMORY, "Slurm ended it for using more memory than it had asked for"),
    "NODE_FAIL": Problem(Reason.NODE_FAILURE, "its node failed"),
    "BOOT_FAIL": Problem(Reason.NODE_FAILURE, "its node did not start"),
    "PREEMPTED": Problem(Reason.PREEMPTED, "Slurm gave its place to a job of higher priority"),
}
INFRASTRUCTURE = ("node-failure", "preempted", "lost")


def base_id(job_id: str) -> str:
    """As sbatch gave it: 123 for the part 123+0 of a heterogeneous job, and for the task 123_4 of an array."""
    return job_id.partition("+")[0].partition("_")[0]


def has_ended(state: str) -> bool:
    return state in ENDED_BY_ITSELF or state in ENDED_BY_SLURM


def disagreement(state: str, status: Status) -> Problem | None:
    """A pass needs Slurm's word as well as the script's."""
    if state == "FAILED" and status.state in ("exit", "cached") and not status.code:
        return Problem(Reason.LOST, "its script recorded a pass, but Slurm says that it failed")
    return ENDED_BY_SLURM.get(state)


def resources_of(job: Job, slurm: Slurm) -> Resources:
    own = job.spec.slurm or Resources()
    merged = {key: value or getattr(slurm, key) for key, value in asdict(own).items()}
    return replace(Resources(**merged), flags=slurm.flags + own.flags)


def devices_of(job: Job, slurm: Slurm) -> int:
    return max(job.spec.devices, slurm.min_devices)


def _literal(path: str) -> str:
    """Slurm expands % anywhere in an output's path, unless the path has a backslash, which is then an escape."""
    return path.replace("\\", "\\\\") if "\\" in path else path.replace("%", "%%")


def sbatch_options(launch: Launch) -> list[str]:
    job, site, slurm = launch.job, launch.site, launch.site.host.cluster.slurm
    if not slurm:
        return []
    resources = resources_of(job, slurm)
    partition = site.facts.partition(resources.partition)
    minutes = math.ceil(job.timeout / 60) + _MARGIN_MINUTES
    if partition and partition.seconds:  # Slurm accepts a longer job, and never starts it
        minutes = min(minutes, partition.seconds // 60)
    devices = devices_of(job, slurm)
    asked = {
        "job-name": job.folder,
        "time": minutes,
        "partition": resources.partition,
        "account": resources.account,
        "qos": resources.qos,
        "nodes": resources.nodes,
        "cpus-per-task": resources.cpus,
        "mem": resources.memory,
        "gres": devices and f"{slurm.gres}:{devices}",
    }
    folder = f"{site.run.folder}/{launch.attempt.folder}"
    # These come last, so that no flag can undo them.
    fixed = [
        f"--comment=rigrun:{launch.attempt.tag}",
        f"--chdir={folder}",
        f"--output={_literal(folder)}/slurm.log",
        "--no-requeue",
        "--ignore-pbs",  # or a line of the job's command could set options
        "--parsable",
    ]
    exclusive = ["--exclusive"] if job.spec.exclusive else []
    return [*(f"--{key}={value}" for key, value in asked.items() if value), *exclusive, *resources.flags, *fixed]
