import pytest

from rigrun.errors import UserError
from rigrun.load.loader import load_suite, with_jobs
from rigrun.load.requirements import read_requirements


@pytest.fixture
def load(tmp_path):
    def load(text, **others):
        (tmp_path / "common").mkdir(exist_ok=True)
        for name, content in others.items():
            (tmp_path / "common" / f"{name}.yaml").write_text(content)
        (tmp_path / "suite.yaml").write_text(text)
        return load_suite("s", tmp_path / "suite.yaml")

    return load


def job(line):
    return f"jobs:\n  build:\n    run: make\n    {line}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (job("timout: 5m"), r":4: jobs.build: unknown key 'timout'. Did you mean 'timeout'"),
        (job("run: again"), r":4: the key 'run' is repeated; it is also on line 3"),
        (job("RUN: again"), r":4: .* repeated"),
        (job("devices: many"), r":4: jobs.build.devices: expected a whole number"),
        (job("devices: 010"), r":4: .*leading zero"),
        (job("timeout: 60"), r":4: .*with a unit"),
        (job("timeout:"), r":4: .*has no value"),
        (job("cache: maybe"), r":4: .*true or false"),
        (job("env: [A]"), r":4: .*expected a mapping"),
        (job("env: {A: x,y}"), r":4: 'y' has no value.*comma"),
        (job("env: {JOB_DIR: x}"), r":4: .*cannot be changed"),
        (job("cleanup: ! true"), r":4: .*quotes"),
        (job("junit: *.xml"), r":4: not valid YAML.*'\*'"),
        (job("junit: ../a.xml"), r":4: .*relative path"),
        (job("skip: false"), r":4: .*remove the key"),
        (job("needs: biuld"), r":4: .*no job 'biuld'. Did you mean 'build'"),
        (job("source: app"), r":4: .*no source 'app'"),
        (job("needs: b") + "  b: {run: x, from: build}", r"cycle: build -> b -> build"),
        ("jobs:\n\ta: b", r":2: .*not tabs"),
        ("description:\xa0a\njobs: {}", r":2: .*no-break space"),
        ("jobs: {a: {devices: 1}}", r":1: jobs.a: the key 'run' is missing"),
        ("accelerator: rcom", r":1: .*Did you mean 'rocm'"),
        ("sources: {a: {url: u, commit: abc123}}", r":1: sources.a.commit: .*40 hex digits"),
        ("sources: {a: {url: u}}", r":1: .*either a 'commit'"),
        ("a: b\n---\nc: d", r"2 YAML documents"),
        ("extends: suite.yaml", r"cycle"),
        ("extends: gone.yaml", r":1: extends: .*gone.yaml is not a file"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, text, message):
    with pytest.raises(UserError, match=rf"suite\.yaml.*{message}"):
        load(text)


def test_a_variable_that_no_program_could_take_is_refused(load):
    with pytest.raises(UserError, match="limit of 100,000 bytes"):
        load(f"env: {{A: {'x' * 100_001}}}")


def test_values_keep_their_spelling(load):
    words = ["3.10", "ON", "no", "010", "0x10", "1e3", "1_000", "1:30", "2024-01-02", "null", "~"]
    env = "".join(f"  V{index}: {word}\n" for index, word in enumerate(words))
    spec = load(f"python: {{version: 3.10}}\nsources: {{a: {{url: u, commit: {'01' * 20}}}}}\nenv:\n{env}").spec
    assert list(spec.env.values()) == words
    assert (spec.python.version, spec.sources["a"].commit) == ("3.10", "01" * 20)


def test_extends_merges_removes_and_keeps_each_files_paths(load, tmp_path):
    base = "sources: {app: {url: app, branch: main}}\njobs: {a: &a {run: x, env: {A: 1}}, b: {<<: *a}, c: *a}"
    spec = load("extends: common/base.yaml\njobs: {a: {env: {B: 2}}, b: null}", base=base).spec
    assert {name: job.env for name, job in spec.jobs.items()} == {"a": {"A": "1", "B": "2"}, "c": {"A": "1"}}
    assert spec.sources["app"].url == str(tmp_path / "common/app")


@pytest.mark.parametrize(
    ("base", "message"), [("- a", "base.yaml: expected a mapping"), (job(""), "suite.yaml:2: 'jobs' has no value")]
)
def test_extends_drops_nothing_silently(load, base, message):
    with pytest.raises(UserError, match=message):
        load("extends: common/base.yaml\njobs:\n", base=base)


def test_code_may_use_pythons_own_collections(load):
    made = {"a": {"run": "x", "needs": ("build",), "matrix": {"N": range(2), "M": ("p", True)}}}
    spec = with_jobs(load(job("")), made).spec.jobs["a"]
    assert (spec.needs, spec.matrix) == (("build",), {"N": ("0", "1"), "M": ("p", "true")})


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (None, "expected a mapping"),
        ({"a": {"run": "x", "env": {"A": None}}}, "jobs.a.env.A: expected one value"),
        ({"a": {1: "x"}}, "unknown key '1'"),
        ({"build": {"run": "x"}}, "has already"),
    ],
)
def test_jobs_from_code_are_checked(load, made, message):
    with pytest.raises(UserError, match=message):
        with_jobs(load(job("")), made)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_as_people_save_them(tmp_path, encoding):
    (tmp_path / "more.txt").write_text("c[x]==3+cpu\t; os_name == 'posix'")
    text = "# pins\n\na==1.0  # why\nb==2 \\\n    --hash=sha256:00\n-r more.txt"
    (tmp_path / "r.txt").write_text(text, encoding=encoding, newline="\r\n")
    words = read_requirements(tmp_path / "r.txt").split()
    assert " ".join(words) == "a==1.0 b==2 --hash=sha256:00 c[x]==3+cpu ; os_name == 'posix'"


@pytest.mark.parametrize("line", ["a", "a>=1", "a==1.*", "-e .", "git+https://localhost/a@main", "gone.whl"])
def test_a_requirement_that_could_change_is_refused(tmp_path, line):
    (tmp_path / "r.txt").write_text(f"b==1\n{line}")
    with pytest.raises(UserError, match=r"r\.txt:2: "):
        read_requirements(tmp_path / "r.txt")
