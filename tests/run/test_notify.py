import json

from msgspec.structs import replace

from rigrun.history.changes import Colour, changes
from rigrun.results import KnownBad, Reason, Run, Selection
from tests.report.samples import job
from tests.support.repos import commit, git

TELL = 'cp "$REPORT" "$OUT/report.json"; printf %s "$CHANGED" >"$OUT/changed"; test -e suite.yaml'


def test_every_outcome_is_told_with_what_changed(rig):
    rig.suite({"t": {"run": "test -e $SCRATCH/fixed"}, "good": {"run": "true"}}, notify=TELL)
    rig.env["OUT"] = str(rig.scratch)

    def told(*options):
        run = rig.run(*options)
        report = json.loads((rig.scratch / "report.json").read_text())
        (rig.scratch / "report.json").unlink()
        assert ("'notify' failed" in run.output, run.status == 0) == (False, report["ok"])
        return (rig.scratch / "changed").read_text(), report

    assert rig.run("--only", "typo").status
    assert not (rig.scratch / "changed").exists()
    rig.clusters(far={"host": "127.0.0.1", "root": "/r", "ssh_config": str(rig.write("ssh", "ProxyCommand false"))})
    changed, report = told("--cluster", "far")
    assert (changed, "cluster 'far'" in report["jobs"][0]["message"]) == ("red s", True)
    rig.clusters(far={})
    assert told("--cluster", "far", "--out", "first")[0] == "red s/t\ngreen s"
    assert told("--cluster", "far")[0] == ""
    (rig.scratch / "fixed").touch()
    assert told("--resume", "first")[0] == "green s/t"
    rig.suite({"t": {"rnu": "true"}}, notify=TELL)
    assert told("--cluster", "far")[0] == "red s"


def test_an_edit_that_is_undone_turns_its_job_green_again(rig):
    rig.suite({"t": {"source": ".", "run": "test ! -e broken"}}, notify='echo "news: $CHANGED."')
    git(rig.path, "init", "-b", "main")
    commit(rig.path)
    assert "news: ." in rig.run().output
    broken = rig.write("broken", "")
    assert "news: red s/t." in rig.run().output
    broken.unlink()
    assert "news: green s/t." in rig.run().output
    assert "news: ." in rig.run().output


def test_a_failed_test_that_is_then_skipped_or_gone_is_not_told_as_green(rig):
    def cases(**bodies):
        others = "".join(f"<testcase name='t{number}'/>" for number in range(30))
        own = "".join(f"<testcase name='{name}'>{body}</testcase>" for name, body in bodies.items())
        rig.write("scratch/r.xml", f"<testsuite>{others}{own}</testsuite>")

    rig.suite({"t": {"run": 'cp "$SCRATCH/r.xml" "$JOB_DIR"', "junit": "r.xml"}}, notify='echo "news: $CHANGED."')
    cases(fixed="<failure/>", skipped="<failure/>", gone="<failure/>")
    assert rig.run().status
    cases(fixed="", skipped="<skipped/>")
    assert "news: green s/t\ngreen s/t fixed." in rig.run().output


def test_news_that_could_not_be_told_are_told_next_time_and_secrets_never(rig):
    tell = 'echo "$TOKEN" >&2; test -e "$OUT/up"; echo "$TOKEN news: $CHANGED."'
    rig.suite({"t": {"run": "false", "secrets": ["TOKEN"]}}, notify=tell)
    rig.env |= {"OUT": str(rig.scratch), "TOKEN": "s3cr3t-t0ken"}
    assert "'notify' failed: ***" in rig.run().output
    (rig.scratch / "up").touch()
    assert "*** news: red s/t." in rig.run().output
    assert "news: ." in rig.run().output


def test_tests_change_within_a_red_job_and_a_partial_run_turns_nothing_green():
    failed = job("job", "failed", reason=Reason.TESTS, failed_tests=dict.fromkeys(["still", "new", "a.known"]))
    before = {"s/job": Colour(True, ("still", "old")), "s/other": Colour(True)}
    known = KnownBad(test="known", reason="r", until="2999-01-01")
    run, jobs = Run(id="", suites=("s",), rehearsal=False, started=0, quarantine=(known,)), [failed, job("other")]
    assert list(changes(run, jobs, before, lambda _: {"old"})) == ["red s/job new", "green s/job old", "green s/other"]
    partial = replace(run, selection=Selection(partial=True))
    assert list(changes(partial, jobs, before, lambda _: {"old"})) == ["red s/job new"]
