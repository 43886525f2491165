"""Which runs are the mainline, and what a run says that it tested."""

import os

import pytest
import yaml

from rigrun.load.loader import load_suite
from rigrun.report.wording import source_lines
from rigrun.results import Provenance, SourceRecord
from rigrun.run.coverage.closing import base_of
from rigrun.run.planning import Plan
from rigrun.run.provenance import with_sources
from rigrun.stage.sources import Sources
from tests.support.repos import commit, git


@pytest.fixture(autouse=True)
def outside_ci(tmp_path, monkeypatch):
    monkeypatch.setenv("RIGRUN_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("GITHUB_", "CI_"))]:
        monkeypatch.delenv(name)


def provenance(folder, override=None):
    suite, sources = load_suite("s", folder / "suite.yaml"), Sources({"app": override} if override else {}, {})
    sources.tree(suite, "app")
    return with_sources(
        Provenance(),
        Plan(suites={"s": suite}, jobs=[], hosts={}, facts=None, sources=sources, baseline_sources=sources),
        {},
    )


def why(folder, override=None):
    return provenance(folder, override).off_mainline.get("s", "")


def suite_of(folder, **source):
    folder.mkdir(exist_ok=True)
    (folder / "suite.yaml").write_text(yaml.dump({"sources": {"app": source}}))
    return folder


def in_ci(monkeypatch, tmp_path, commit, branch, default):
    (tmp_path / "event.json").write_text(f'{{"repository": {{"default_branch": "{default}"}}}}')
    names = {"EVENT_NAME": "push", "SHA": commit, "REF": f"refs/heads/{branch}", "EVENT_PATH": tmp_path / "event.json"}
    for name, value in names.items():
        monkeypatch.setenv(f"GITHUB_{name}", str(value))


def test_of_a_sources_branches_only_the_default_one_is_the_mainline(tmp_path, monkeypatch):
    app = tmp_path / "app"
    pin, _ = commit(app), commit(app, {"a": "1"})
    git(app, "checkout", "-b", "try")
    tip, suite = commit(app, {"a": "2"}), suite_of(tmp_path / "s", url=str(app), commit=pin)
    assert [why(suite, ref) for ref in (None, f"@{pin}", "@main")] == [""] * 3
    assert "app is try, which is neither" in why(suite, "@try")  # although it is checked out
    assert "a working tree" in why(suite, str(app))
    assert not why(suite_of(suite, url=str(app), branch="try"))
    git(tmp_path, "clone", "--bare", app, "server")
    suite_of(suite, url=str(tmp_path / "server"), commit=pin)
    assert [bool(why(suite, ref)) for ref in ("@try", "@main")] == [False, True]
    in_ci(monkeypatch, tmp_path, tip, "feature", "try")
    assert "app is feature" in why(suite, f"@{tip}")


FILES = {"s/suite.yaml": "extends: ../base.yaml", "base.yaml": "sources: {app: {path: app}}", "app/a": "1"}


@pytest.mark.parametrize("edited", ["app/a", "s/script", "base.yaml"])
def test_a_folder_is_the_mainline_once_its_changes_are_merged(tmp_path, edited):
    project = tmp_path / "p"
    commit(project, FILES)
    git(project, "checkout", "-b", "try")
    commit(project, {"README": "elsewhere"})
    assert not why(project / "s")
    (project / edited).write_text(FILES.get(edited, "") + "\n")
    assert why(project / "s") == f"{edited} has changes that are not committed"
    commit(project)
    assert why(project / "s") == f"{edited} has changes that are not merged into main"
    git(project, "branch", "--force", "main")
    assert not why(project / "s")


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_not_the_mainline(tmp_path, mark):
    commit(tmp_path, FILES)
    git(tmp_path, "update-index", mark, "app/a")
    assert not why(tmp_path / "s")
    (tmp_path / "app/a").write_text("2")
    assert why(tmp_path / "s") == "app/a has changes that are not committed"


def test_changed_lines_of_a_branch_count_from_where_it_left_the_mainline(tmp_path):
    fork = commit(tmp_path, {"a": "1"})
    git(tmp_path, "checkout", "-b", "try")
    head = commit(tmp_path, {"a": "2"})
    source = SourceRecord(suite="s", name="app", url=str(tmp_path), commit=head, origin="working-tree")
    assert base_of(source) == (tmp_path, fork)


def test_a_clone_goes_by_its_remote_and_in_ci_by_the_event(tmp_path, monkeypatch):
    head, clone = commit(tmp_path / "p", FILES), tmp_path / "clone"
    git(tmp_path / "p", "branch", "--move", "develop")
    git(tmp_path, "clone", "p", clone)
    assert not why(clone / "s")
    commit(clone, {"app/a": "not pushed"})
    assert "not merged into origin/develop" in why(clone / "s")
    git(clone, "reset", "--hard", head)
    git(clone, "remote", "set-head", "origin", "--delete")
    assert "has no default branch" in why(clone / "s")
    for default, is_mainline in (("develop", True), ("main", False)):
        in_ci(monkeypatch, tmp_path, head, "develop", default)
        assert (not why(clone / "s")) == is_mainline
    monkeypatch.setenv("GITHUB_SHA", "of another repository")
    git(clone, "checkout", "--detach")
    for ref in ("heads/develop", "remotes/origin/develop"):
        git(clone, "update-ref", "-d", f"refs/{ref}")
    assert not why(clone / "s")


def test_a_run_says_when_the_working_tree_is_not_what_it_tests(tmp_path, monkeypatch):
    def lines(override=None):
        return source_lines(provenance(suite, override).sources)

    pin, clone = commit(tmp_path / "app", {"a": "1"}), tmp_path / "my clone"
    suite = suite_of(tmp_path / "s", url=str(tmp_path / "app"), commit=pin)
    git(tmp_path, "clone", "app", clone)
    commit(tmp_path / "unrelated", {"u": ""})
    for folder in ("unrelated", clone):
        monkeypatch.chdir(tmp_path / folder)
        assert lines() == [f"Source app: {pin} (its pin)"]
    (clone / "a").write_text("2")
    assert f"it is at {pin} with 1 changed file. To test it, add --source 'app={clone}'" in lines()[1]
    assert lines(str(clone)) == [f"Source app: {pin} with 1 changed file (the working tree {clone})"]
    git(clone, "remote", "remove", "origin")
    later = commit(clone)
    assert f"differs from app: it is at {later}." in lines()[1]
    suite_of(suite, path=str(clone))
    assert lines() == [f"Source app: {later} (the folder {clone})"]
