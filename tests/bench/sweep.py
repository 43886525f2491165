"""The whole of InferenceX's matrix: printed, and planned as a run."""

import json

from tests.bench.timing import Row, timed, tool
from tests.support.needs import PROJECT, need_shared
from tests.support.rig import Rig

ROWS = 1574


def measure(work):
    rig = Rig(work / "rig")
    configs = need_shared("data/sweep/configs")
    files = ["--config-files", configs / "amd-master.yaml", configs / "nvidia-master.yaml"]
    words = ["full-sweep", *files, "--runner-config", configs / "runners.yaml"]
    yield _matrix(rig, words)
    yield _dry_run(rig, words)


def _matrix(rig, words):
    assert len(json.loads(rig.invoke("sweep", "--", *words).stdout)) == ROWS
    rig.write("empty.py", "from invoke import task\n\n\n@task\ndef empty(context):\n    pass\n")
    empty, ours = (
        timed([tool("invoke"), *arguments], cwd=rig.path, env=rig.env, repeat=15).seconds
        for arguments in (["-c", "empty", "empty"], ["sweep", "--", *words])
    )
    against, ratio = f"an empty task {empty:.2f} s", ours / empty
    return Row(f"A matrix of {ROWS:,} rows", f"{ours:.2f} s", against, f"{ratio:.1f}x the time", "3x", ratio <= 3)


def _dry_run(rig, words):
    rig.use_bundled_suites()
    rig.env["RIGRUN_CLUSTERS"] = str(PROJECT / "ci/clusters.yaml")
    options = ["--dry-run", "--no-rehearse", "--source", f"inferencex={rig.scratch}", *words]
    session = ["-s", "e2e-sweep", "--", *options]
    assert len(json.loads(rig.spawn("nox", *session, "--json").wait().stdout)["jobs"]) == ROWS
    seconds = timed([tool("nox"), *session], cwd=rig.path, env=rig.env, repeat=5).seconds
    return Row(f"A dry run of {ROWS:,} rows", f"{seconds:.2f} s", "", "", "2 s", seconds < 2)
