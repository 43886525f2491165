from rigrun.run.options import OPTIONS
from tests.support.devices import note


def test_a_broken_suite_is_listed_and_takes_no_other_down(rig):
    rig.suite({"j": {"run": "true"}}, description="Works well")
    rig.write("suites/broken/suite.yaml", "description: [\n")
    listing = rig.spawn("nox", "-l").wait()
    assert listing.status == 0
    assert "Works well" in listing.stdout
    assert "broken" in listing.stdout
    assert rig.run().status == 0
    broken = rig.run(suite="broken")
    assert broken.status
    assert "broken/suite.yaml:" in broken.output
    assert "Traceback" not in broken.output


def test_a_bare_nox_starts_no_suite(rig):
    rig.suite({"j": {"run": note("ran")}})
    assert "Traceback" not in rig.spawn("nox").wait().output
    assert not (rig.scratch / "ran").exists()


def test_two_suites_make_one_plan_and_one_report(rig):
    rig.suite({"j": {"run": "true"}}, name="a")
    rig.suite({"j": {"run": "false"}}, name="b")
    run = rig.invoke("run", "--suite", "a", "--suite", "b", "--out", "both", folder=rig.path / "both")
    assert run.status == 1
    assert [(job["suite"], job["status"]) for job in run.report["jobs"]] == [("a", "passed"), ("b", "failed")]
    assert "rerun: invoke run --suite b --only j" in run.stdout


def test_both_programs_explain_every_option(rig):
    rig.suite({"j": {"run": "true"}})
    for shown in (rig.invoke("run", "--help"), rig.run("--help")):
        assert shown.status == 0, shown.output
        assert all(f"--{option}" in shown.stdout for option in OPTIONS)


def test_a_mistake_reads_the_same_under_nox(rig):
    rig.suite({"j": {"run": "true"}})
    assert "rigrun: unknown option '--onyl'. Did you mean '--only'?\n" in rig.run("--onyl").stderr
