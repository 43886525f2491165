import re

import pytest

from tests.support.clusters import SLURM_OVER_SSH
from tests.support.repos import commit

SECRET = "it's-a-secret"


@pytest.mark.parametrize("options", [[], ["--verbose"]])
def test_every_command_is_kept_with_its_time_and_shown_on_request(lab_rig, options):
    rig = lab_rig
    source = {"url": str(rig.path / "app"), "commit": commit(rig.path / "app", {"a": "a"})}
    job = {"source": "app", "secrets": "TOKEN", "run": "true"}
    rig.suite({"j": job}, sources={"app": source | {"prepare": f": {SECRET!r}"}})
    run = rig.run("--cluster", SLURM_OVER_SSH, *options, env={"TOKEN": SECRET})
    kept = (run.folder / "commands.log").read_text()
    for program in ("ssh", "git", "rsync", "cuda: sbatch", "cuda: squeue"):
        timed = rf" \d+\.\d{{3}} s  exit 0 +{program} "
        assert re.search(timed, kept), kept
        assert bool(re.search(timed, run.stderr)) == bool(options)
    assert "***" in kept
    assert "a-secret" not in kept + run.output


def test_every_task_takes_verbose_and_no_password_in_a_url_is_shown(rig):
    rig.clusters(site={"root": str(rig.scratch)})
    rig.suite({"j": {"run": "true"}}, sources={"app": {"url": "http://me:hunter2@127.0.0.1:1/r", "branch": "main"}})
    shown = rig.invoke("sync", "--cluster", "site", "--suite", "s", "--verbose").stderr
    assert re.search(r"exit 128 git .* fetch .*http://127.0.0.1:1/r", shown)
    assert "hunter2" not in shown
