import pytest
import yaml

from rigrun.errors import UserError
from rigrun.load.cluster import Cluster
from rigrun.load.loader import load_suite
from rigrun.plan.expand import expand
from rigrun.plan.place import Routing
from rigrun.plan.select import select


@pytest.fixture
def plan(tmp_path):
    def plan(jobs, *only, site_env=None, **top):
        document = {**top, "jobs": {name: {"run": "true", **job} for name, job in jobs.items()}}
        (tmp_path / "suite.yaml").write_text(yaml.dump(document, sort_keys=False))
        expanded = expand(load_suite("s", tmp_path / "suite.yaml"), Routing({"local": Cluster(env=site_env or {})}))
        return {job.name: job for job in select(expanded, only)}

    return plan


GRAPH = {
    "all": {"needs": "test"},
    "test": {"from": "build", "matrix": {"N": [1, 2], "ARCH": ["x", "y"]}},
    "build": {"matrix": {"ARCH": ["x", "y"]}},
}


def test_a_need_means_the_instances_that_agree(plan):
    jobs = plan(GRAPH)
    assert jobs["test[2,y]"].needs == ("s/build[y]",)
    assert len(jobs["all"].needs) == 4


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["test[1,x]"], ["build[x]", "test[1,x]"]),
        (["*[?,y]"], ["build[y]", "test[1,y]", "test[2,y]"]),
        (["build"], ["build[x]", "build[y]"]),
        (["s/build[y]", "build[x]"], ["build[x]", "build[y]"]),
    ],
)
def test_only_brings_what_its_jobs_need(plan, patterns, names):
    assert list(plan(GRAPH, *patterns)) == names


def test_every_pattern_must_match(plan):
    with pytest.raises(UserError, match="matches no job"):
        plan(GRAPH, "all", "buil[d]")


def test_values_apply_from_suite_to_matrix(plan):
    job = {"env": {"C": "job", "D": "job"}, "matrix": [{"D": "row"}]}
    jobs = plan({"a": job}, env=dict.fromkeys("ABCD", "suite"), site_env=dict.fromkeys("BCD", "site"))
    assert jobs["a[row]"].env == {"A": "suite", "B": "site", "C": "job", "D": "row"}


def test_a_matrix_leaves_combinations_out(plan):
    matrix = {"A": ["x", "y", "z"], "devices": [1, 8], "exclude": [{"A": "z"}, {"A": "y", "devices": 1}]}
    jobs = plan({"a": {"matrix": matrix}, "plain": {"matrix": {"exclude": ["slow"]}}})
    devices = {name: job.spec.devices for name, job in jobs.items()}
    assert devices == {"a[x,1]": 1, "a[x,8]": 8, "a[y,8]": 8, "plain[slow]": 0}


def test_an_entry_sets_its_instances_keys(plan):
    rows = [{"A": "x", "venv": "new", "timeout": "2h", "devices": 0.5}, {"A": "y", "image": "i", "runner": "r"}]
    jobs = {"a": {"timeout": "1m", "matrix": rows}, "b": {"needs": "a", "matrix": [{"A": "x", "timeout": "5m"}]}}
    jobs = plan(jobs, venvs={"new": {}})
    first, second = jobs["a[x]"], jobs["a[y]"]
    assert (first.venv, first.timeout, first.spec.devices, first.env["devices"]) == ("s/venv[new]", 7200, 0.5, "0.5")
    assert (second.venv, second.timeout, second.spec.image, second.cluster) == (None, 60, "i", "")
    assert jobs["b[x]"].needs == ("s/a[x]",)


def test_a_skip_reaches_dependants_and_builds_no_venv(plan):
    jobs = plan({"a": {"skip": "no FP8"}, "b": {"needs": "a"}, "c": {"venv": "none"}}, python={"version": "3"})
    assert {name: bool(job.skip) for name, job in jobs.items()} == {"a": True, "b": True, "c": False}


def test_each_instance_has_a_folder_of_its_own(plan):
    jobs = plan(
        {"a": {"matrix": {"V": ["x/y", "x_y", "x y", "x+y", "x,y", "..", "", "z" * 300, "z" * 301]}}, "a+x_y": {}}
    )
    assert len({job.folder for job in jobs.values()}) == 10
    assert all(job.folder.count("/") == 1 and len(job.folder) < 200 for job in jobs.values())


@pytest.mark.parametrize(
    ("jobs", "message"),
    [
        ({}, "no jobs"),
        ({"a": {"matrix": {"A": []}}}, "matrix is empty"),
        ({"a": {"matrix": {"A": [1, 1]}}}, "twice"),
        ({"a": {"matrix": {key: list(range(10)) for key in "ABCDEF"}}}, "1,000,000 jobs, above the limit"),
        ({"a": {"matrix": {"A": [1, 2]}}, "b": {"from": "a"}}, "'from' fits 2 jobs"),
        ({"a": {"matrix": {"A": 1}}, "b": {"needs": "a", "matrix": {"A": 2}}}, "no instance"),
        ({"a": {"matrix": {"A": [1, 2], "exclude": [{"A": 3}]}}}, "no value of A"),
        ({"a": {"matrix": {"A": [1, 2], "exclude": [{"B": 1}]}}}, "not among its keys"),
        ({"a": {"matrix": {"A": [1, 2], "exclude": [{}]}}}, "matrix is empty"),
        ({"a": {"matrix": {"A": [1, 2], "include": [{"A": 3}]}}}, "takes plain values"),
        ({"a": {"matrix": [{"devices": "all"}]}}, "a.matrix: expected a whole number"),
        ({"a": {"matrix": [{"venv": "other"}]}}, "no venv 'other'"),
        ({"a": {"login": True, "matrix": [{"devices": 1}]}}, "no allocation"),
        ({"a": {"after": "b"}, "b": {"after": "a"}}, "cycle"),
        ({"a": {}, "b": {"after": "a", "from": "a"}}, "cannot also be needed"),
        ({"a": {"matrix": {"A": [1, 2]}}, "b": {"needs": "a", "cache": True, "run": "ls $FILES_A"}}, "no 'cache'"),
        ({"a": {"image": "i", "run_options": "--shm-size 1g --gpus all"}}, "other jobs' devices"),
        ({"a": {"image": "i", "run_options": {"docker": ["--entrypoint=true"]}}}, "cannot be among them"),
        ({"a": {"secrets": "A", "env": {"A": 1}}}, "also given a value"),
    ],
)
def test_a_plan_that_cannot_be_meant_is_refused(plan, jobs, message):
    with pytest.raises(UserError, match=message):
        plan(jobs)
