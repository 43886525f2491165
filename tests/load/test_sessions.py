import json

import pytest

from tests.support.repos import commit


def test_a_broken_suite_leaves_the_others(rig):
    rig.suite({"a": {"run": "true"}}, description="Works")
    rig.write("suites/broken/suite.yaml", "jobs: [")
    rig.write("suites/heir/suite.yaml", "extends: ../s/suite.yaml")
    listed = rig.spawn("nox", "-l").wait().stdout
    assert "s -> Works" in listed
    assert "heir -> Works" in listed
    assert "broken -> BROKEN" in listed
    assert rig.run().status == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "needs the secret TOKEN"),
        (("--only", "trian"), "Did you mean 'train'?"),
        (("--source", "app=@main"), "no source 'app'"),
        (("--onyl", "train"), "Did you mean '--only'?"),
    ],
)
def test_a_mistake_is_refused_before_any_work(rig, options, message):
    rig.suite({"first": {"run": "true"}, "train": {"run": "true", "secrets": "TOKEN"}})
    outcome = rig.run(*options)
    assert outcome.status != 0
    assert message in outcome.output
    assert "Traceback" not in outcome.output
    assert not outcome.folder.exists()


def test_a_dry_run_needs_no_source_secret_or_device(rig):
    train = {
        "run": "go",
        "from": "build",
        "devices": 8,
        "timeout": "1h30m",
        "secrets": "TOKEN",
        "matrix": {"M": [1, 2]},
    }
    sources = {"app": {"url": "nowhere", "branch": "main"}}
    rig.suite({"build": {"run": "make", "source": "app"}, "train": train}, sources=sources, accelerator="rocm")
    outcome = rig.run("--dry-run", "--json", "--only", "train[2]")
    build, train = json.loads(outcome.stdout)["jobs"]
    assert (build["name"], build["timeout_s"]) == ("build", 6 * 3600)
    assert (
        train.items() >= {"name": "train[2]", "needs": ["build"], "devices": 8, "timeout_s": 5400, "run": "go"}.items()
    )
    assert train["env"]["M"] == "2"
    assert not outcome.folder.exists()


def test_code_makes_jobs_from_arguments_and_a_source(rig):
    rig.suite({}, sources={"app": {"url": "../../app", "commit": commit(rig.path / "app", {"sizes": "1 2"})}})
    rig.write("suites/s/words.py", "RUN = 'echo $N'")
    code = """
        from . import words

        def jobs(arguments, context):
            sizes = (context.source(arguments[1]) / "sizes").read_text().split()
            return {"size": {"run": words.RUN, "matrix": {"N": sizes}}}
    """
    rig.write("suites/s/suite.py", code)
    assert rig.run("--from", "app").log("size[2]") == "2\n"
    assert "no source 'ap'. Did you mean 'app'?" in rig.run("--from", "ap").output
    assert "suite.py:4: IndexError" in rig.run().output
