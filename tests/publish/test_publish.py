"""`invoke publish`, to real bare repositories and folders."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from rigrun.errors import UserError
from rigrun.load.loader import load_suite
from rigrun.publish import repository
from rigrun.publish.publisher import publish
from rigrun.report import write_run_report
from rigrun.report.merge import merge_reports
from rigrun.report.outputs import OUTPUTS
from rigrun.results import JobResult, Layout, Run
from tests.support.needs import PROJECT
from tests.support.repos import commit, git, private_server

START = 1_770_681_599  # 2026-02-09 23:59:59 UTC
HOURLY = Layout(folder="%Y-%m-%d-%Hh/llama")
TOKEN = "stand-in-token"


def make_run(folder, files=(), *, layout=HOURLY, suite="s", rehearsal=False, hardware="MI325"):
    attempt = f"jobs/{suite}/a/1"
    for name, text in {f"{attempt}/log": f"log of {folder.name}", f"{attempt}/job.sh": "", **dict(files)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    places = {"log": f"{attempt}/log", "files": f"{attempt}/files"}
    job = JobResult(suite=suite, name="a", status="passed", hardware=hardware, **places)
    run = Run(
        id=folder.name, suites=(suite,), rehearsal=rehearsal, started=START, ended=START + 9, layouts={suite: layout}
    )
    write_run_report(folder, run, [job])
    return folder


def folders_of(runs, to, branch=None, warn=pytest.fail):
    published, problems = publish([str(run) for run in runs], str(to), branch, warn)
    assert not problems
    return [(*bundle.folders, is_new) for bundle, is_new in published]


def content(to, branch="HEAD"):
    """Every file's text, by its path, but for the index."""
    if to.suffix == ".git":
        git(to, "fsck", "--strict")
        checkout = Path(tempfile.mkdtemp(dir=to.parent))
        (to / "index").unlink(missing_ok=True)
        git(to, "--work-tree", checkout, "checkout", branch, "--", ".")
        to = checkout
    files = {str(file.relative_to(to)): file.read_text() for file in to.rglob("*") if file.is_file()}
    return {path: text for path, text in files.items() if path not in ("index.html", ".nojekyll")}


@pytest.fixture
def bare(tmp_path):
    git(tmp_path, "init", "--quiet", "--bare", "--initial-branch=trunk", "reports.git")
    return tmp_path / "reports.git"


@pytest.fixture(params=["repository", "folder"])
def to(request, tmp_path):
    return request.getfixturevalue("bare") if request.param == "repository" else tmp_path / "reports"


def put(to, files, tmp_path):
    if to.suffix == ".git":
        commit(tmp_path / "earlier", files)
        git(tmp_path / "earlier", "push", "--quiet", to, "main:trunk")
    else:
        commit(to, files)
        shutil.rmtree(to / ".git")


def test_a_failed_run_is_published_once_and_can_be_merged_again(rig, bare):
    run = 'echo 1.2 >"$JOB_DIR/version.txt"; echo "{}" >"$JOB_DIR/a b.json"; touch "$JOB_DIR/model.bin"; echo oh; false'
    rig.suite({"a": {"run": run}})
    outcome = rig.run()
    shutil.rmtree(rig.path / "suites/s")
    home = {"HOME": str(rig.scratch), "XDG_CONFIG_HOME": str(rig.scratch)}
    first, second = (rig.invoke("publish", "--run", outcome.folder, "--to", bare, env=home) for _ in range(2))
    assert (first.status, second.status) == (0, 0), first.output
    folder = first.stdout.removeprefix("published: ").strip()
    assert folder.endswith(f"/s/{outcome.report['runs'][0]['id']}")
    assert second.stdout == f"already published: {folder}\n"
    assert git(bare, "rev-list", "--count", "trunk") == "1"
    assert git(bare, "ls-tree", "--name-only", "trunk").split() == [".nojekyll", folder.split("/")[0], "index.html"]
    assert not list(rig.scratch.iterdir())  # no settings were written
    names = {*OUTPUTS, "version.txt", "a b.json", outcome.jobs["a"]["log"]}
    assert content(bare).keys() == {f"{folder}/{name}" for name in names}

    git(rig.path, "clone", "--quiet", bare, "clone")
    merged = merge_reports([str(rig.path / "clone")], rig.path / "merged")
    assert (merged.totals.failed, merged.unreadable, len(merged.runs)) == (1, [], 1)


def test_nothing_is_overwritten(tmp_path, to):
    earlier = {"2026-02-09-23h/llama/version.txt": "the workflow's", "2026-02-09-23h.2": "a file"}
    put(to, earlier, tmp_path)
    a, b = (make_run(tmp_path / name, {"version.txt": name}) for name in "ab")
    assert folders_of([a], to) == [("2026-02-09-23h.3/llama", True)]
    assert folders_of([b, a], to) == [("2026-02-09-23h.4/llama", True), ("2026-02-09-23h.3/llama", False)]
    expected = earlier | {"2026-02-09-23h.3/llama/version.txt": "a", "2026-02-09-23h.4/llama/version.txt": "b"}
    files = content(to)
    assert {name: files[name] for name in expected} == expected


def test_five_publishers_at_once_all_land(rig, to):
    runs = [make_run(rig.path / f"run{number}") for number in range(5)]
    started = [rig.spawn("invoke", "publish", "--run", run, "--to", to) for run in runs]
    outcomes = [process.wait() for process in started]
    assert [outcome.status for outcome in outcomes] == [0] * 5, [outcome.output for outcome in outcomes]
    files = content(to)
    assert len(files) == 5 * (len(OUTPUTS) + 1)
    index = git(to, "show", "HEAD:index.html") if to.suffix else (to / "index.html").read_text()
    for run, outcome in zip(runs, outcomes, strict=True):
        folder = outcome.stdout.split()[-1]
        assert f'"{folder}/report.html"' in index
        assert json.loads(files[f"{folder}/report.json"])["runs"][0]["id"] == run.name
        assert files[f"{folder}/jobs/s/a/1/log"] == f"log of {run.name}"


def test_a_lost_race_is_retried_on_top_of_the_winner(tmp_path, bare, monkeypatch):
    push = repository.Remote.push

    def lose_once(remote, draft):
        monkeypatch.undo()
        assert folders_of([make_run(tmp_path / "winner")], bare) == [("2026-02-09-23h/llama", True)]
        return push(remote, draft)

    monkeypatch.setattr(repository.Remote, "push", lose_once)
    assert folders_of([make_run(tmp_path / "loser")], bare) == [("2026-02-09-23h.2/llama", True)]
    assert git(bare, "rev-list", "--count", "trunk") == "2"


def test_a_refused_push_ends_with_the_server_s_reason(rig, bare):
    rig.write(bare / "hooks/pre-receive", "#!/bin/sh\necho the branch is protected >&2\nexit 1\n")
    with pytest.raises(UserError, match=r"cannot push.*the branch is protected"):
        folders_of([make_run(rig.path / "a")], bare)


def test_a_branch_is_made_and_then_added_to(tmp_path, bare):
    put(bare, {"README": "kept"}, tmp_path)
    for name in "ab":
        folders_of([make_run(tmp_path / name)], bare, "gh-pages")
    assert content(bare).keys() == {"README"}
    assert len(content(bare, "gh-pages")) == 2 * (len(OUTPUTS) + 1)


def test_earlier_files_and_commits_are_not_downloaded(tmp_path, bare):
    for text in "ab":
        put(bare, {"old/log": text}, tmp_path)
    remote = repository.Remote(str(bare), None, tmp_path)
    remote.fetch()
    kinds = git(remote.clone, "cat-file", "--batch-all-objects", "--batch-check=%(objecttype)")
    assert sorted(kinds.split()) == ["commit", "tree", "tree"]


def test_the_bundled_layouts_are_the_workflows(tmp_path):
    def bundled(suite, files):
        layout = load_suite(suite, PROJECT / "suites" / suite / "suite.yaml").spec.publish
        return make_run(tmp_path / "runs" / suite, dict.fromkeys(files, suite), layout=layout, suite=suite)

    bundled("iree-llama-fp8", ["version.txt", "consolidated_benchmark.json"])
    bundled("primus-jax", ["summary.csv", "20260209/MI325/maxtext/m.log"])
    bundled("primus-torch", ["summary.csv", "20260209/MI325/megatron/m.log"])
    folders_of([tmp_path / "runs"], tmp_path / "to")
    assert content(tmp_path / "to").keys() >= {
        *(f"2026-02-09-23h/llama_3.1-8b-fp8/{name}" for name in ("version.txt", "consolidated_benchmark.json")),
        *(f"20260209/MI325/{framework}/m.log" for framework in ("maxtext", "megatron")),
        *(f"20260209/MI325/primus-{it}/{name}" for it in ("jax", "torch") for name in ("summary.csv", *OUTPUTS)),
    }


def test_downloaded_runs_with_a_rehearsal_a_merged_report_and_an_unfinished_one(rig):
    downloads = rig.path / "downloads"
    make_run(downloads / "deep/real")
    merge_reports([str(downloads)], downloads / "merged")
    make_run(downloads / "rehearsed", rehearsal=True)
    rig.write(downloads / "killed/journal.jsonl", "")
    outcome = rig.invoke("publish", "--run", downloads, "--to", "reports")
    assert outcome.status == 1
    assert "killed is not published: the run has no report" in outcome.stderr
    assert {name.removesuffix("/report.json") for name in content(rig.path / "reports") if "report.json" in name} == {
        "2026-02-09-23h/llama",
        "2026-02-09/merged/235959",
        "rehearsals/2026-02-09-23h/llama",
    }


def test_an_interrupted_copy_is_completed(tmp_path):
    run, to = make_run(tmp_path / "a"), tmp_path / "to"
    folders_of([run], to)
    (to / "2026-02-09-23h/llama/report.json").unlink()
    assert folders_of([run], to) == [("2026-02-09-23h/llama", True)]


def test_only_the_run_s_own_files_are_published_and_none_hides_another(tmp_path, to):
    files = "jobs/s/a/1/files"
    names = ["version.txt", f"{files}/version.txt", f"{files}/report.json", f'{files}/"é\\.json', f"{files}/.x.json"]
    run = make_run(tmp_path / "a", {name: name for name in names})
    (tmp_path / "private").write_text("not the run's")
    (run / files / "link.json").symlink_to(tmp_path / "private")
    folders_of([run], to)
    published = {name.removeprefix("2026-02-09-23h/llama/") for name in content(to)}
    assert published == {*OUTPUTS, "jobs/s/a/1/log", *names[:3], '"é\\.json'}


def test_a_huge_log_keeps_its_ends_in_a_repository(tmp_path, bare, monkeypatch):
    monkeypatch.setattr(repository, "LARGEST_FILE", 40)
    run = make_run(tmp_path / "a", {"jobs/s/a/1/log": "first line" + "." * 1000 + "last words", "big.json": "1" * 41})
    warnings = []
    folders_of([run], bare, warn=warnings.append)
    files = content(bare)
    assert files["2026-02-09-23h/llama/jobs/s/a/1/log"] == "first line\n[rigrun left out 1,000 bytes here]\nlast words"
    assert json.loads(files["2026-02-09-23h/llama/report.json"])["ok"]
    assert (len(files), len(warnings)) == (len(OUTPUTS) + 1, 2)


@pytest.fixture
def server(bare):
    with private_server(bare.parent, TOKEN) as url:
        yield f"{url}/{bare.name}"


def test_the_token_reaches_the_server_and_nothing_else(rig, bare, server):
    put(bare, {"README": "kept"}, rig.path)
    git(bare, "config", "uploadpack.allowFilter", "true")
    rig.write("scratch/.gitconfig", "[credential]\nhelper = store\n")
    env = {"HOME": str(rig.scratch), "GIT_TRACE": str(rig.scratch / "commands"), "no_proxy": "127.0.0.1"}
    arguments = ("publish", "--run", make_run(rig.path / "a"), "--to", server)
    refused = rig.invoke(*arguments, env=env)
    assert (refused.status, "RIGRUN_PUBLISH_TOKEN" in refused.stderr) == (2, True)
    outcome = rig.invoke(*arguments, env=env | {"RIGRUN_PUBLISH_TOKEN": TOKEN + "\n"})
    assert outcome.status == 0, outcome.output
    assert len(content(bare)) == len(OUTPUTS) + 2
    assert rig.invoke("history", "--restore", server, env=env).status == 2
    restored = rig.invoke("history", "--restore", server, env=env | {"RIGRUN_PUBLISH_TOKEN": TOKEN})
    assert "Added 1 run " in restored.output
    left = content(rig.scratch)
    assert left.keys() == {".gitconfig", "commands"}
    assert "credential.sh" in left["commands"]
    assert TOKEN not in outcome.output + "".join(left.values())


@pytest.mark.parametrize(
    ("to", "branch", "message"),
    [
        ("https://me:hidden@127.0.0.1/r", None, "take the credentials out of the url"),
        ("org/reports", None, "neither a folder"),
        ("absent.git", None, "neither a url nor a bare repository"),
        ("folder", "main", "neither a url nor a bare repository"),
        ("a/inner", None, "inside the run"),
        ("reports.git", "a..b", "not a name that git allows"),
    ],
)
def test_a_wrong_destination_is_refused(tmp_path, bare, monkeypatch, to, branch, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message) as refusal:
        folders_of([make_run(tmp_path / "a")], to, branch)
    assert "hidden" not in str(refusal.value)


def test_a_folder_without_runs_is_refused(tmp_path):
    with pytest.raises(UserError, match="there is no run"):
        folders_of([tmp_path], tmp_path / "to")


@pytest.mark.parametrize("layout", [{"folder": "../x"}, {"folder": "/x"}, {"folder": "{date}"}, {"files": "**.log"}])
def test_a_wrong_layout_is_refused_when_the_suite_loads(rig, layout):
    with pytest.raises(UserError, match=r"suite.yaml:\d+: publish: "):
        load_suite("s", rig.suite({"a": {"run": "true"}}, publish=layout))
