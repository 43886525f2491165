"""Workers that are steps of the user's own allocation. Only their steps are ever ended, never the allocation."""

from __future__ import annotations

import glob
import signal
import subprocess
import threading
import time

from rigrun.node import processes
from rigrun.node.files import read_text, write_text
from rigrun.node.job import Job, Run
from rigrun.node.messages import decode, encode
from rigrun.node.processes import Process
from rigrun.node.schedulers.base import Phase, PollResult
from rigrun.node.schedulers.slurm.client import MARK
from rigrun.node.schedulers.slurm.sbatch import environment

_FILE = "slurm_step"  # in a worker's folder: the allocation's id, and the srun that holds the step


def start_step(worker: Job, job_id: str, node: int) -> None:
    """It has all that the allocation has on that node, beside whatever else runs there."""
    place = [f"--jobid={job_id}", f"--relative={node}", "--nodes=1", "--ntasks=1", "--overlap", "--whole"]
    options = [*place, "--cpu-bind=none", "--mpi=none", f"--job-name={MARK}{worker.tag}", f"--chdir={worker.folder}"]
    with open(f"{worker.folder}/slurm.log", "ab") as log:
        srun = subprocess.Popen(
            ["srun", *options, f"{worker.folder}/job.sh", worker.folder],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env=environment(worker),
            start_new_session=True,
        )
    write_text(f"{worker.folder}/{_FILE}", encode([job_id, processes.inspect(srun.pid)]).decode())
    threading.Thread(target=srun.wait, daemon=True).start()


def read_step(folder: str) -> tuple[str, Process | None]:
    text = read_text(f"{folder}/{_FILE}")
    job_id, srun = decode(text.encode()) if text else ("", None)
    return job_id, srun if srun and srun.is_alive else None


def as_step(allocation: PollResult, folder: str) -> PollResult:
    if allocation.fault or (allocation.phase in (Phase.QUEUED, Phase.RUNNING) and read_step(folder)[1]):
        return allocation
    return PollResult(Phase.ENDED, has_failed=True)


def end_steps(run: Run, tag_prefix: str, patience: float) -> list[str]:
    """Workers leave at the run's order to stop, after their jobs' clean-up. A signal to srun would cut that short."""
    folders = glob.glob(f"{glob.escape(run.folder)}/pack/allocations/{tag_prefix}*")
    for seconds in (patience, 2):
        deadline = time.monotonic() + seconds
        while (left := [srun for _, srun in map(read_step, folders) if srun]) and time.monotonic() < deadline:
            time.sleep(0.05)
        processes.send(signal.SIGTERM, left)
    return [srun.describe() for srun in left]
