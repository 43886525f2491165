import json

from rigrun.history.changes import Colour, changes
from rigrun.results import Reason, Selection
from tests.report.samples import finish, job, junit

TELL = 'cp "$REPORT" "$OUT/report.json"; printf %s "$CHANGED" >"$OUT/changed"; test -e suite.yaml; exit 3'


def test_every_outcome_is_told_with_what_changed(rig):
    rig.suite({"t": {"run": "test -e $SCRATCH/fixed"}, "good": {"run": "true"}}, notify=TELL)
    rig.env["OUT"] = str(rig.scratch)

    def told(*options):
        run = rig.run(*options)
        report = json.loads((rig.scratch / "report.json").read_text())
        (rig.scratch / "report.json").unlink()
        assert ("'notify' failed" in run.output, run.status == 0) == (True, report["ok"])
        return (rig.scratch / "changed").read_text(), report

    rig.clusters(far={"host": "127.0.0.1", "root": "/r", "ssh_config": str(rig.write("ssh", "ProxyCommand false"))})
    changed, report = told("--cluster", "far")
    assert (changed, "cluster 'far'" in report["jobs"][0]["message"]) == ("red s", True)
    rig.clusters(far={})
    assert told("--cluster", "far", "--out", "first")[0] == "red s/t\ngreen s"
    assert told("--cluster", "far")[0] == ""
    (rig.scratch / "fixed").touch()
    assert told("--resume", "first")[0] == "green s/t"


def test_tests_change_within_a_red_job_and_a_partial_run_turns_nothing_green(tmp_path):
    failed = job("job", "failed", reason=Reason.TESTS, junit=junit(tmp_path, passed=1, failed=2))
    before = {"s/job": Colour(True, ("ops.test_conv[0]", "old")), "s/other": Colour(True), "s/cut": Colour(True)}
    jobs = failed, job("other"), job("cut", "errored", reason=Reason.CANCELLED)
    red = "red s/job ops.test_conv[1]"
    assert list(changes(finish(tmp_path, *jobs), "s", before)) == [red, "green s/job old", "green s/other"]
    assert list(changes(finish(tmp_path, *jobs, selection=Selection(partial=True)), "s", before)) == [red]
