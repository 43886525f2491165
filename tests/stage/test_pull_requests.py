import shutil

import pytest
import yaml

from rigrun.errors import UserError
from rigrun.load.loader import load_suite
from rigrun.stage.sources import Sources, parse_overrides
from tests.support.repos import commit, git

PULL = "@refs/pull/1/head+main"


@pytest.fixture
def app(tmp_path):
    """A fork's commit that only the pull request reaches, and a base that has moved on."""
    app, fork = tmp_path / "app", tmp_path / "fork"
    commit(app, {"file": "a\nb\nc\nd\n"})
    git(tmp_path, "clone", "-q", app, fork)
    commit(fork, {"file": "fork\nb\nc\nd\n"})
    commit(fork)
    git(app, "fetch", "-q", fork, "main:refs/pull/1/head")
    commit(app, {"file": "a\nb\nc\nbase\n"})
    return app


@pytest.fixture
def stage(tmp_path, app, monkeypatch):
    monkeypatch.setenv("RIGRUN_CACHE", str(tmp_path / "cache"))
    declared = {"app": {"url": str(app), "branch": "main"}, "twin": {"like": "app", "prepare": "touch made"}}
    (tmp_path / "suite.yaml").write_text(yaml.dump({"sources": declared}))

    def stage(override, name="app", earlier=()):
        sources = Sources(parse_overrides([f"app={override}"]), {}, earlier)
        return sources.tree(load_suite("s", tmp_path / "suite.yaml"), name).path, sources.records[0]

    return stage


def test_a_pull_request_is_merged_with_its_base_even_in_a_shallow_mirror(stage, app):
    stage("@main")
    tree, record = stage(PULL)
    assert (tree / "file").read_text() == "fork\nb\nc\nbase\n"
    assert [record.head, record.base] == git(app, "rev-parse", "refs/pull/1/head", "main").split()
    assert (record.origin, record.commit) == ("pull-request", git(tree, "rev-parse", "HEAD"))


def test_the_merge_is_the_same_elsewhere_and_when_resumed(stage, app, tmp_path, monkeypatch):
    _, first = stage(PULL)
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "another")
    monkeypatch.setenv("TZ", "Asia/Shanghai")
    commit(app, {"later": ""})
    assert stage(PULL, earlier=[first])[1] == first
    assert stage(PULL)[1].commit != first.commit


def test_a_source_that_is_like_another_follows_its_override(stage):
    tree, record = stage(PULL, "twin")
    assert (record.name, record.commit) == ("twin", stage(PULL)[1].commit)
    assert (tree / "made").exists()


def test_a_conflict_names_its_files(stage, app):
    commit(app, {"file": "clash\nb\nc\nd\n"})
    with pytest.raises(UserError, match=r"conflicts with its base \w+ in file\."):
        stage(PULL)


@pytest.mark.parametrize(("override", "words"), [("@main+", "HEAD\\+BASE"), ("@main+mian", "no commit 'mian'")])
def test_a_misspelt_merge_is_refused(stage, override, words):
    with pytest.raises(UserError, match=words):
        stage(override)
