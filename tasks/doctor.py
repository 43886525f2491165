"""Checking a cluster before a run."""

from invoke.context import Context

from rigrun.run.options import OPTIONS

from .command import command, program_name, words_after_dashes


@command(
    iterable=["suite"],
    help={
        "cluster": "the cluster to check (default: RIGRUN_CLUSTER, else this machine)",
        "suite": "also check what this suite needs there (repeatable)",
        "rehearse": OPTIONS["rehearse"].replace("run", "check", 1),
    },
)
def doctor(_: Context, suite: list[str], cluster: str | None = None, rehearse: bool = False) -> bool:
    """Check ssh, tools, Slurm, the root, devices, secrets and paths, in seconds."""
    from rigrun.load.cluster import default_cluster
    from rigrun.run.doctor import run_doctor
    from rigrun.run.request import Request

    request = Request(
        suites=tuple(suite),
        program=program_name(),
        cluster=cluster or default_cluster(),
        rehearse=rehearse or None,
        arguments=tuple(words_after_dashes()),
    )
    return run_doctor(request)
