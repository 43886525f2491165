"""Submits an attempt."""

from __future__ import annotations

import contextlib
import math
import re
from typing import Callable

from rigrun.node import commands
from rigrun.node.allocation import Allocation
from rigrun.node.environment import ORIGINAL, inherit, select
from rigrun.node.files import write_text
from rigrun.node.job import Job
from rigrun.node.schedulers.base import LimitError, RefusedError, UnavailableError
from rigrun.node.schedulers.slurm.avoiding import avoidable, excluded, requests
from rigrun.node.schedulers.slurm.client import MARK, Controller, split_clusters, unfinished
from rigrun.node.schedulers.slurm.notes import note_cluster
from rigrun.node.schedulers.slurm.partitions import clusters_of, partition_of, with_defaults

# The supervisor's own limit comes first. This leaves room for copying the tree, and for the clean-up.
_MARGIN_MINUTES = 15
# Slurm's own words, in whole lines: a site's plugin may say "try again" or "contact" in a refusal.
_UNAVAILABLE = re.compile(
    r"^sbatch: error: Batch job submission failed: (Unable to contact slurm controller \(\w+ failure\)"
    r"|Socket timed out on send/recv operation|Zero Bytes were transmitted or received|Resource temporarily unavailable"
    r"|Communication (connection|shutdown) failure|Message (send|receive) failure"
    r"|Connection (refused|timed out|reset by peer)|Unable to create job record, try again"
    r"|Slurm backup controller in standby mode|Controller is in standby mode.*|RPC rate limit exceeded.*)$",
    re.MULTILINE,
)
_AT_LIMIT = re.compile(r"^sbatch: error: (QOS|Assoc)?(Max|Grp)SubmitJob\w*$", re.MULTILINE)
_ONLY_FOR_BATCH = re.compile(r"--(output=|error=|(no-)?requeue|ignore-pbs|parsable|get-user-env)")
# Inside an allocation, only these of Slurm's variables are the user's own.
_SETTINGS = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_MPI_TYPE", "SLURM_TIME_FORMAT")
_OF_AN_ALLOCATION = ("SLURM_*", "SLURMD_*", "*_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL")


def submit(job: Job, supervise: Callable[[], int], on_exit: Callable[[], None]) -> None:
    assert job.allocation
    asked = with_defaults(job.allocation)
    if avoided := avoidable(asked, asked.avoid):
        with contextlib.suppress(RefusedError):  # the other nodes may lack something that it asks for
            _submit(job, asked, avoided)
            return
    if asked.spares and (partition := partition_of(asked)):
        asked = asked._replace(
            devices=max(asked.devices, min(asked.devices + asked.spares, partition.devices(asked.gres)))
        )
    try:
        _submit(job, asked, [])
    except RefusedError as error:
        hint = f" (the cluster excludes {', '.join(asked.exclude)})" * bool(asked.exclude)
        raise RefusedError(f"{error}{hint}") from None


def _submit(job: Job, asked: Allocation, avoided: list[str]) -> None:
    nodes = ",".join([*excluded(asked), *avoided])
    command = [
        "sbatch",
        *_options(job, asked),
        *[f"--exclude={nodes}"] * bool(nodes),
        f"{job.folder}/job.sh",
        job.folder,
    ]
    _note_clusters(job, clusters_of(asked))  # first, as the answer may be lost
    done = commands.run(command, 60, environment(job), interruptible=False)
    if done.status:
        errors = done.errors.decode(errors="replace")
        if _AT_LIMIT.search(errors):
            raise LimitError(done.complaint)
        if done.status == commands.TIMED_OUT or _UNAVAILABLE.search(errors):
            raise UnavailableError(done.complaint)
        raise RefusedError(f"Slurm refused it: {done.complaint}")
    job_id, _, cluster = done.text.strip().rpartition("\n")[2].partition(";")
    unfinished[job.tag] = Controller(cluster), job_id
    requests[job.tag] = asked._replace(
        flags=tuple(asked.flags), exclude=tuple(asked.exclude), avoid=tuple(asked.avoid), pack=None
    )
    _note_clusters(job, cluster)
    write_text(f"{job.folder}/slurm_id", f"{job_id}\n")


def attached(job: Job) -> list[str]:
    assert job.allocation
    asked = with_defaults(job.allocation)
    options = [option for option in _options(job, asked) if not _ONLY_FOR_BATCH.match(option)]
    nodes = [f"--exclude={','.join(excluded(asked))}"] * bool(excluded(asked))
    return ["srun", *options, *nodes, "--ntasks=1", "--mpi=none", "--export=ALL", *["--pty"] * job.has_terminal]


def _note_clusters(job: Job, clusters: str) -> None:
    if clusters:
        write_text(f"{job.folder}/slurm_cluster", f"{clusters}\n")
        for name in filter(None, split_clusters(clusters)):
            note_cluster(job.run, name)


def environment(job: Job) -> dict[str, str]:
    """As from a clean shell. Slurm stores it, so it must not have another job's secrets either."""
    env = inherit([*job.inherited, *["SBATCH_WCKEY"] * bool(job.allocation)], job.withheld)
    outer = select(env, _OF_AN_ALLOCATION, _SETTINGS) if "SLURM_JOB_ID" in ORIGINAL else {}
    return {name: value for name, value in env.items() if name not in outer}


def minutes_for(seconds: float, asked: Allocation) -> int:
    """Slurm accepts a job that is longer than its partition allows, and never starts it."""
    minutes, partition = math.ceil(seconds / 60) + _MARGIN_MINUTES, partition_of(asked)
    return min(minutes, partition.seconds // 60) if partition and partition.seconds else minutes


def _options(job: Job, asked: Allocation) -> list[str]:
    model = asked.gres.partition(":")[2]
    options = {
        "job-name": asked.name,
        "time": minutes_for(asked.timeout, asked),
        "time-min": asked.min_timeout and minutes_for(asked.min_timeout, asked),
        "clusters": clusters_of(asked._replace(flags=())),
        "partition": asked.partition,
        "account": asked.account,
        "qos": asked.qos,
        "nodes": asked.nodes,
        "cpus-per-task": asked.cpus,
        "mincpus": asked.min_cpus,
        "mem": asked.memory,
    }
    if asked.devices and asked.device_flag != "none":
        resource = asked.gres if asked.device_flag == "gres" else model
        options[asked.device_flag] = f"{resource}:{asked.devices}".lstrip(":")
    # Without a request, Slurm would give one node's devices to several jobs.
    is_exclusive = asked.exclusive or (asked.devices and asked.device_flag == "none")
    # Slurm expands % anywhere in an output's path, unless the path has a backslash, which is then an escape.
    literal = job.folder.replace("\\", "\\\\") if "\\" in job.folder else job.folder.replace("%", "%%")
    return [
        *(f"--{key}={value}" for key, value in options.items() if value),
        *(["--exclusive"] if is_exclusive else []),
        *asked.flags,
        # These come last, so that no flag can undo them.
        *(f"--comment={MARK}{job.tag}", f"--chdir={job.folder}", f"--output={literal}/slurm.log"),
        *("--no-requeue", "--ignore-pbs", "--parsable"),
    ]
