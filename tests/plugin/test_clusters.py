"""The plug-in reaches a pytest under Slurm, over ssh, in a container."""

import sys

from tests.support.clusters import go
from tests.support.pytest_projects import take_starts, write_project
from tests.support.rig import wait_for

TESTS = """
    import os, time, pytest

    @pytest.mark.parametrize("n", range(4))
    def test_n(n): assert "SLURM_JOB_ID" in os.environ and not os.path.exists("/usr/bin/ssh")
    def test_crash(): print(os.environ["TOKEN"], flush=True); os.abort()
    def test_waits():
        while not os.path.exists(os.environ["SCRATCH"] + "/go"): time.sleep(0.05)
"""


def test_shards_run_in_an_image_under_slurm_and_are_counted_live(lab_rig, image):
    rig, secret = lab_rig, 'hunter2-"é\\-secret'
    shown = [f"{path}:{path}:ro" for path in {sys.prefix, sys.base_prefix, "/usr/lib"} if path != "/usr"]
    containers = rig.entries["mi325"]["containers"] | {"mounts": [f"{rig.scratch}:{rig.scratch}", *shown]}
    rig.cluster("cuda", containers=containers)
    job = {"image": image, "devices": 1, "secrets": "TOKEN", "pytest": {"shards": 2}, "run": "PYTHONPATH=. pytest"}
    write_project(rig, {"test_a.py": TESTS}, {"test": job})
    started = rig.start("--cluster", "cuda", env={"TOKEN": secret})
    wait_for(lambda: any(file.read_text()[0] in "012" for file in started.folder.glob("jobs/**/test-count")), 60)
    go(rig)
    run = started.wait()
    assert sorted(run.verdicts.values()) == ["passed", "tests"], run.output
    assert [run.report["totals"][status] for status in ("passed", "failed")] == [5, 1]
    assert len(take_starts(rig)) == 6
    assert "***" in (run.folder / "junit.xml").read_text()
    assert not [file for file in run.folder.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()]
