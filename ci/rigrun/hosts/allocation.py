"""What a job asks of its cluster's batch scheduler."""

from msgspec.structs import asdict

from rigrun.load.cluster import Cluster
from rigrun.load.suite import JobSpec
from rigrun.node.allocation import Allocation
from rigrun.plan.job import Job


def allocation_for(job: Job, cluster: Cluster) -> Allocation:
    allocation = _allocation(job.folder, job.total_timeout, job.spec, cluster)
    # A comparison takes what time its partition allows.
    return allocation._replace(is_timeout_stated=False) if job.baseline else allocation


def usual_allocation(cluster: Cluster) -> Allocation:
    """Of a job that asks for nothing."""
    return _allocation("", 0, JobSpec(run=""), cluster)


def _allocation(name: str, timeout: float, spec: JobSpec, cluster: Cluster) -> Allocation:
    if not (batch := cluster.batch):
        return Allocation(name, timeout)
    return Allocation(
        name,
        timeout,
        is_timeout_stated=bool(spec.timeout),
        gres=batch.gres,
        device_flag="gpus-per-node" if spec.nodes and batch.device_flag == "gpus" else batch.device_flag,
        devices=max(spec.whole_devices, batch.min_devices),
        exclusive=spec.exclusive,
        exclude=tuple(name for name in cluster.exclude if ":" not in name),
        **asdict(cluster.resources_for(spec)),
    )
