import os
import subprocess

from tests.support.rig import BIN


def test_invokes_own_dry_flag_changes_nothing(rig):
    rig.suite({"j": {"run": "true"}})
    runs = rig.path / ".rigrun/runs"
    assert rig.invoke("--dry", "run", "--suite", "s").status == 0
    assert not runs.exists()
    assert rig.invoke("run", "--suite", "s").status == 0
    assert "would remove runs/" in rig.invoke("clean", "--older-than", "0", "--dry").stdout
    assert any(runs.iterdir())
    refused = rig.invoke("--dry", "sync", "--cluster", "local")
    assert (refused.status, refused.stderr) == (2, "rigrun: sync has no dry run, so it takes no --dry.\n")


def test_a_repeatable_option_without_its_value_is_refused(rig):
    rig.write("a.xml", "<testsuite><testcase name='t'/></testsuite>")
    refused = rig.invoke("report", "--junit", "a.xml", "--expect")
    assert (refused.status, refused.stderr) == (2, "rigrun: --expect needs a value.\n")


def test_a_path_that_is_not_utf8_is_one_message(rig):
    rig.suite({"j": {"run": "true"}})
    refused = rig.invoke("run", "--suite", "s", "--out", os.fsdecode(b"\xff"))
    assert (refused.status, len(refused.stderr.splitlines())) == (2, 1)
    assert "not valid UTF-8" in refused.stderr


def test_tasks_work_from_a_folder_inside_the_project(rig):
    rig.suite({"j": {"run": "test $SITE = here"}})
    rig.clusters(box={"env": {"SITE": "here"}})
    command = [BIN / "invoke", "run", "--suite", "s", "--cluster", "box"]
    subprocess.run(command, cwd=rig.scratch, env=rig.env, check=True, capture_output=True)
    assert "1 passed" in rig.invoke("status").stdout
