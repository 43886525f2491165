"""`invoke pin`, with real repositories, and real wheels in place of an index."""

import pytest

from rigrun.errors import UserError
from rigrun.load.loader import load_suite
from rigrun.pin import actions
from rigrun.pin.stated import choose
from tests.support.needs import PROJECT
from tests.support.repos import commit, git
from tests.support.wheels import wheel

JOBS = {"a": {"run": "true"}}


@pytest.fixture(autouse=True)
def inside_the_rig(rig, monkeypatch):
    pip = rig.write("pip.conf", f"[global]\nno-index = true\nfind-links = {rig.path / 'wheels'}\n")
    for name in ("PIP_FIND_LINKS", "UV_FIND_LINKS"):
        monkeypatch.delenv(name, raising=False)
    settings = {"RIGRUN_SUITES": rig.path / "suites", "RIGRUN_CACHE": rig.cache, "PIP_CONFIG_FILE": pip}
    for name, path in (settings | {"UV_CACHE_DIR": rig.path / "uv"}).items():
        monkeypatch.setenv(name, str(path))


@pytest.fixture
def commits(rig):
    old, tagged = commit(rig.path / "app", message="old"), commit(rig.path / "app", message="tagged")
    git(rig.path / "app", "tag", "--annotate", "--message=v1", "v1")
    return old, tagged, commit(rig.path / "app", message="tip")


def test_pins_are_shown_and_moved_in_the_file_that_states_them(rig, commits):
    old, tagged, _ = commits
    text = f"# was {old}\nsources:\n  app:\n    url: ../app\n    commit: {old}   # why\n"
    text += "  tip: {url: ../app, branch: main}\n"
    base = rig.write("suites/base.yaml", text)
    rig.write("suites/a/requirements.txt", "--no-index\nsix==1.0\n")
    rig.suite(JOBS, "a", extends="../base.yaml", python={"requirements": "requirements.txt", "vendor": ["torch"]})
    rig.suite(JOBS, "b", extends="../base.yaml")
    rig.write("suites/broken/suite.yaml", "jobs: 1")
    shown = rig.invoke("pin")
    assert shown.status == 1
    assert shown.stdout.splitlines()[:4] == [
        "a",
        f"  app: {old}  {rig.path / 'app'}  (suites/base.yaml:5)",
        f"  tip: follows main  {rig.path / 'app'}  (suites/base.yaml:6)",
        "  venv: 1 package, over the cluster's torch  (suites/a/requirements.txt)",
    ]
    assert "broken\n  BROKEN: " in shown.stdout

    moved = rig.invoke("pin", "--suite", "a", "--source", "app=@v1")
    assert moved.stdout == f"app: {old} -> {tagged}  (suites/base.yaml:5)\nThis moved app of a, app of b.\n"
    assert base.read_text() == text.replace(f"commit: {old}", f"commit: {tagged}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "sources",
    [
        "sources: {other: {url: u, commit: KEPT}, app: {url: URL, commit: 'MOVED'}}",
        "sources:\r\n  app:\r\n    url: URL\r\n    commit:\t# é 🙂\r\n      MOVED\r\n",
        "env: {PIN: &pin MOVED}\nsources:\n  app: {url: URL, commit: *pin}\n",
        "sources:\n  app:\n    <<: [{url: URL, commit: MOVED}]\n  other: {url: u, commit: KEPT}\n",
    ],
)
def test_only_the_digits_change(rig, commits, sources, encoding):
    old, _, tip = commits
    text = "# 🙂\r\n" + sources.replace("URL", "../../app").replace("KEPT", old)
    file = rig.write("suites/s/suite.yaml", "")
    file.write_bytes(text.replace("MOVED", old.upper()).encode(encoding))
    actions.move(choose([]), ["app"])
    assert file.read_bytes() == text.replace("MOVED", tip).encode(encoding)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("ap=@v1", "Did you mean 'app'"),
        ("lib=@absent", "has no commit 'absent'"),
        ("tip=@v1", "follows main"),
        ("lib=", "must be NAME=@REF"),
        ("twice", "not the same repository in all of a, b"),
    ],
)
def test_one_bad_move_leaves_every_file_as_it_was(rig, commits, option, message):
    pinned = {"url": "../../app", "commit": commits[0]}
    sources = {name: dict(pinned) for name in ("app", "lib", "twice")} | {"tip": {"url": "u", "branch": "main"}}
    file = rig.suite(JOBS, "a", sources=sources)
    rig.suite(JOBS, "b", sources={"twice": pinned | {"url": "elsewhere"}})
    before = file.read_text()
    with pytest.raises(UserError, match=message):
        actions.move(choose([]), ["app=@v1", option])
    assert file.read_text() == before


def locking(rig, wanted, folder="s", **python):
    rig.write(f"suites/{folder}/requirements.in", wanted)
    return rig.suite(JOBS, folder, python={"requirements": "requirements.txt", **python}).with_name("requirements.txt")


def pins(lock):
    return lock.read_text().splitlines()[1:]


def test_torch_is_left_to_the_vendor_on_hardware_and_is_portable_in_a_rehearsal(rig):
    wheels = rig.path / "wheels"
    wheel(wheels, "trainer", requires=["torch"])
    wheel(wheels, "torch", "2.0+cu130", requires=["nvidia_cublas", "triton", "sympy"])
    for name in ("nvidia_cublas", "triton", "sympy", "nvidia_ml_py"):
        wheel(wheels, name)
    hardware = locking(rig, "trainer\n", vendor=["torch"])
    rehearsal = locking(rig, "trainer\nnvidia-ml-py\n", "s/rehearsal")
    assert actions.relock_all(choose(["s"]), [])
    assert pins(hardware) == ["trainer==1.0"]
    assert pins(rehearsal) == ["nvidia-ml-py==1.0", "sympy==1.0", "torch==2.0", "trainer==1.0"]


def test_pins_stay_until_they_are_upgraded_or_no_longer_fit(rig, capsys):
    lock = locking(rig, "a\nb\nc>1\n")
    lock.write_text("a==1.0\nb==1.0\nc==1.0\ngone==1.0\n")
    for name in "abc":
        for version in ("1.0", "2.0"):
            wheel(rig.path / "wheels", name, version)
    for upgrade, changes in (
        ([], ["c: 1.0 -> 2.0", "gone: 1.0 -> none"]),
        ([], ["no version changed"]),
        (["--upgrade-package=a"], ["a: 1.0 -> 2.0"]),
        (["--upgrade"], ["b: 1.0 -> 2.0"]),
    ):
        assert actions.relock_all(choose([]), upgrade)
        assert capsys.readouterr().out.splitlines()[1:] == [f"  {change}" for change in changes]


def test_the_suite_s_python_and_the_input_s_own_options_count(rig):
    wheel(rig.path / "wheels", "a")
    wheel(rig.path / "suites/s/own", "b")
    wanted = "# uv: --generate-hashes\r\n--find-links own\r\na; python_version == '3.9'\r\nb\r\n"
    lock = locking(rig, wanted, version="3.9")
    assert actions.relock_all(choose([]), [])
    [pinned] = load_suite("s", lock.with_name("suite.yaml")).requirements.values()
    assert [line.split()[0] for line in pinned.splitlines()] == ["--find-links", "a==1.0", "b==1.0"]
    assert pinned.count("--hash=sha256:") == 2


def test_a_lock_that_cannot_be_made_stays_as_it_was(rig, capsys):
    wheel(rig.path / "wheels", "a")
    lock = locking(rig, "absent\n")
    lock.write_text("a==1.0\n")
    assert not actions.relock_all(choose([]), [])
    assert "absent" in capsys.readouterr().out
    lock.with_suffix(".in").unlink()
    assert not actions.relock_all(choose([]), [])
    assert "list the packages that it is for in" in capsys.readouterr().out
    assert lock.read_text() == "a==1.0\n"


def test_the_bundled_suites_show_their_pins(rig):
    shown = rig.invoke("pin", "--suite", "primus-jax", env={"RIGRUN_SUITES": str(PROJECT / "suites")})
    assert [line.split(":")[0].strip() for line in shown.stdout.splitlines()] == [
        *("primus-jax", "primus", "turbo"),
        *("primus-jax/rehearsal", "venv"),
    ]
