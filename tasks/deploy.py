"""invoke deploy"""

from invoke.context import Context

from rigrun.errors import UserError

from .command import command


@command(
    iterable=["run", "expect"],
    help={
        "tag": "the tag to deploy",
        "cluster": "the cluster whose 'deploy' command runs (default: RIGRUN_CLUSTER)",
        "run": "a run or merged report that tested the tag, or a folder of them (default: the last run; repeatable)",
        "expect": "a suite that must be among those runs (repeatable)",
        "source": "the source that has the tag (default: each suite's source under test)",
        "dry_run": "check the evidence and deploy nothing",
    },
)
def deploy(
    _: Context,
    run: list[str],
    expect: list[str],
    tag: str = "",
    cluster: str | None = None,
    source: str | None = None,
    dry_run: bool = False,
) -> bool:
    """Run the site's deploy hook for a tag whose commit passed a complete run on hardware."""
    from rigrun.deploy import deploy
    from rigrun.load.cluster import default_cluster
    from rigrun.publish.runs import find_folders
    from rigrun.run.folders import find_run

    cluster = cluster or default_cluster()
    if not (tag and cluster):
        raise UserError("name what to deploy and where, as in --tag v1.2 --cluster cuda.")
    return deploy(tag, cluster, find_folders(run) or [find_run(None)], expect, source, dry_run)
