"""What upstream builds ask of a checkout: submodules, tags and LFS files, here and after a sync."""

import os
import shutil

import pytest
import yaml

from rigrun.errors import UserError
from rigrun.hosts.host import Host
from rigrun.load.cluster import Cluster
from rigrun.load.loader import load_suite
from rigrun.stage.git import require_recent_git
from rigrun.stage.sources import Sources, parse_overrides
from rigrun.stage.sync import send_tree
from rigrun.stage.sync.local_tree import scan_working_tree
from rigrun.stage.sync.transfer import RemoteTree, send
from tests.support.needs import need_program
from tests.support.repos import commit, git

GOLDEN = "0" * 50_000


@pytest.fixture
def app(tmp_path):
    return tmp_path / "my app"


@pytest.fixture
def host(tmp_path):
    need_program("rsync")
    return Host("site", Cluster(root=str(tmp_path / "root")))


@pytest.fixture
def stage(tmp_path, app, host, monkeypatch):
    """The source's tree, here and on the host."""
    monkeypatch.setenv("RIGRUN_CACHE", str(tmp_path / "my cache"))

    def stage(override=None, others=None, **source):
        spec = {"url": str(app), **({} if "commit" in source else {"branch": "main"}), **source}
        (tmp_path / "suite.yaml").write_text(yaml.dump({"sources": {"app": spec, **(others or {})}}))
        sources = Sources(parse_overrides([f"app={override}"] if override else []), {})
        tree = sources.tree(load_suite("s", tmp_path / "suite.yaml"), "app")
        return tree.path, send_tree(host, host.root, tree).path

    return stage


def sync(host, folder):
    local = scan_working_tree(folder)
    return send(RemoteTree(host, host.root, local.key), lambda: local, print).path


def submodule_states(tree):
    lines = git(tree, "submodule", "status", "--recursive").splitlines()
    return {line.split()[1]: line[0] if line[0] in "+-" else "ok" for line in lines}


def test_submodules_are_registered(stage, host, app, tmp_path):
    commit(tmp_path / "deep")
    commit(tmp_path / "lib")
    git(tmp_path / "lib", "submodule", "add", "../deep", "deep")
    commit(tmp_path / "lib")
    commit(app)
    git(app, "submodule", "add", "--name", 'the "lib" 1.0', "../lib", "lib")
    git(app, "submodule", "update", "--init", "--recursive")
    commit(app)
    for tree in (*stage(submodules=True), *stage(app), sync(host, app)):
        assert submodule_states(tree) == {"lib": "ok", "lib/deep": "ok"}
    for tree in stage(submodules=True, recursive=False):
        assert submodule_states(tree) == {"lib": "ok", "lib/deep": "-"}
    others = {"new": {"url": str(tmp_path / "new"), "commit": commit(tmp_path / "new", {"n": "new"})}}
    for tree in stage(others=others, submodules=True, replace={"lib/deep": "new"}):
        assert submodule_states(tree) == {"lib": "ok", "lib/deep": "+"}


@pytest.fixture
def released(app):
    """Four commits after v1.0, one of them a merge of a branch that began before it."""
    commit(app, {"a": "0"})
    git(app, "branch", "side")
    commit(app, {"a": "1"})
    git(app, "tag", "-am", "One", "v1.0")
    git(app, "checkout", "side")
    commit(app, {"b": "side"})
    git(app, "checkout", "main")
    commit(app, {"a": "2"})
    git(app, "merge", "side")
    return commit(app, {"a": "3"})


def test_describe_answers_as_in_a_clone(stage, app, released):
    stage()  # leaves a shallow mirror
    for tree in (*stage(tags=True), *stage(app, tags=True)):
        assert git(tree, "describe", "--tags", "--dirty") == f"v1.0-4-g{released[:7]}"
    git(app, "tag", "v1.1")
    for tree in stage(commit=released, tags=True):
        assert git(tree, "describe", "--tags") == "v1.1"


def test_a_pin_with_tags_keeps_its_tree_and_needs_no_server(stage, app, released):
    first = stage(commit=released, tags=True)
    commit(app, {"a": "4"})
    git(app, "tag", "v2.0")
    assert stage(commit=released, tags=True) == first
    stage(f"@{released[:9]}")
    stage("@v1.0")
    shutil.rmtree(app)
    for tree in stage(commit=released, tags=True, prepare="true"):
        assert git(tree, "describe", "--tags") == f"v1.0-4-g{released[:7]}"


def test_a_merged_pull_request_is_described(stage, app, released):
    git(app, "checkout", "-b", "change", "v1.0")
    commit(app, {"c": "new"})
    for tree in stage("@change+main", tags=True):
        assert git(tree, "describe", "--tags").startswith("v1.0-6-g")


def test_tags_of_a_shallow_clone_are_refused(stage, app, released, tmp_path):
    git(tmp_path, "clone", "--depth=1", app.as_uri(), "shallow")
    with pytest.raises(UserError, match="'tags' needs the whole history"):
        stage(tmp_path / "shallow", tags=True)


@pytest.fixture
def with_lfs(app, tmp_path, monkeypatch):
    need_program("git-lfs")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    git(tmp_path, "lfs", "install", "--skip-repo")
    return commit(app, {".gitattributes": "*.bin filter=lfs -text\n", "data/golden.bin": GOLDEN})


@pytest.mark.parametrize("is_set_up", [True, False])
def test_lfs_files_are_real(stage, host, app, with_lfs, tmp_path, is_set_up):
    commit(tmp_path / "outer")
    git(tmp_path / "outer", "submodule", "add", app, "inner")
    commit(tmp_path / "outer")
    if not is_set_up:
        (tmp_path / "gitconfig").unlink()
    trees = [*stage(), *stage(app), sync(host, app)]
    trees += [tree / "inner" for tree in stage(url=(tmp_path / "outer").as_uri(), submodules=True)]
    shutil.rmtree(app)
    trees += stage(commit=with_lfs, prepare="true")
    assert {(tree / "data/golden.bin").read_text() for tree in trees} == {GOLDEN}
    if is_set_up:
        assert {git(tree, "status", "--porcelain") for tree in trees} == {""}


def test_lfs_files_that_the_repository_excludes_stay_pointers(stage, app, with_lfs):
    commit(app, {".lfsconfig": "[lfs]\nfetchexclude = huge\n", "huge/weights.bin": "1" * 1000})
    tree, _ = stage()
    assert (tree / "data/golden.bin").read_text() == GOLDEN
    assert (tree / "huge/weights.bin").read_text().startswith("version ")


def test_a_pointer_never_passes_for_its_file(stage, host, app, with_lfs, tmp_path, monkeypatch):
    (tmp_path / "gitconfig").unlink()
    git(tmp_path, "clone", app, "clone")
    with pytest.raises(UserError, match=r"golden\.bin is only a Git LFS pointer"):
        stage(tmp_path / "clone")
    with pytest.raises(UserError, match=r"golden\.bin is only a Git LFS pointer"):
        sync(host, tmp_path / "clone")
    shutil.rmtree(app / ".git/lfs")
    with pytest.raises(UserError, match=r"cannot fetch data/golden\.bin from Git LFS"):
        stage()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(need_program("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(UserError, match="Install git-lfs"):
        stage()


def test_an_old_git_is_named(stage, app, tmp_path, monkeypatch):
    commit(app)
    commit(tmp_path / "bin", {"git": "#!/bin/sh\necho git version 2.27.0\n"})
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    require_recent_git.cache_clear()
    with pytest.raises(UserError, match=r"need git 2\.30 or later, and this machine has git version 2\.27"):
        stage()
