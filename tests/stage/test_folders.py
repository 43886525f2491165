"""What travels of a folder."""

import subprocess

import pytest

from rigrun.errors import UserError
from rigrun.load.loader import load_suite
from rigrun.stage.snapshot import remove
from rigrun.stage.sources import Sources
from rigrun.stage.store import Tree
from rigrun.stage.sync.local_tree import scan_stored_tree, scan_working_tree
from tests.support.needs import lacking
from tests.support.repos import commit, git


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RIGRUN_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def project(tmp_path):
    commit(tmp_path / "p", {".gitignore": ".env\n/build/\n/app/data\n", "app/a": "", "app/in/.gitignore": "*.key"})
    git(tmp_path / "p", "remote", "add", "origin", "https://me:hunter2@localhost/p")
    return tmp_path / "p"


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("hunter2" if name.endswith((".env", ".key")) else "")


def staged(project, path):
    write(project, "s/suite.yaml")
    (project / "s/suite.yaml").write_text(f"sources: {{app: {{path: {path}}}}}")
    return Sources({}, {}).tree(load_suite("s", project / "s/suite.yaml"), "app").path


def names(tree):
    files = [path for path in tree.rglob("*") if path.is_file()]
    assert not [file for file in files if b"hunter2" in file.read_bytes()]
    return {name for file in files if ".git" not in (name := str(file.relative_to(tree)))}


def test_every_kind_of_ignore_rule_holds(project, tmp_path):
    (tmp_path / "own").write_text("*.swp")
    git(project, "config", "core.excludesFile", tmp_path / "own")
    write(project, ".git/info/exclude", "app/forced/.env")
    (project / ".git/info/exclude").write_text("notes")
    (project / "app/forced/.env").write_text("tracked")
    git(project, "add", "--force", "app/forced/.env")
    commit(project / "app/clone", {".gitignore": "*.key", "c": ""})
    git(project / "app/clone", "remote", "add", "origin", "https://me:hunter2@localhost/c")
    write(project / "app", ".env", "data/d", "in/x.key", "a.swp", "notes", "new/n", "new/.env", "clone/y.key")
    write(project, ".env", "shared")
    for name, target in {"settings": "../.env", "config": "../.git/config", "link": "../shared"}.items():
        (project / "app" / name).symlink_to(target)
    tree = staged(project, "../app")
    assert names(tree) == {"a", "new/n", "forced/.env", "clone/c", "link"}
    assert git(tree / "clone", "rev-parse", "HEAD") == git(project / "app/clone", "rev-parse", "HEAD")


def test_a_whole_repository_keeps_its_commit_and_leaves_its_settings(project, tmp_path):
    write(tmp_path, "common/tool", "p/.env", "p/app/__pycache__/a.pyc")
    (project / "common").symlink_to("../common")
    git(project, "add", "common")
    tree = staged(project, "..")
    assert names(tree) == {"app/a", "s/suite.yaml", "common/tool"}
    assert git(tree, "rev-parse", "HEAD") == git(project, "rev-parse", "HEAD")


def test_a_folder_that_git_ignores_travels_when_it_is_named_but_not_its_secrets(project):
    write(project, "build/out/lib.so", "build/out/.env", "app/empty/.env")
    assert names(staged(project, "../build/out")) == {"lib.so"}
    with pytest.raises(UserError, match="all that is in it is ignored by git"):
        staged(project, "../app/empty")


@pytest.mark.parametrize(("place", "sent"), [("s", {"run"}), ("build/site-packages/s", {"run", "data.env"})])
def test_a_suites_own_files_obey_the_rules_unless_it_is_installed(project, place, sent):
    commit(project, {".gitignore": "*.env\nbuild"})
    write(project / place, "run", "suite.yaml", "data.env")
    (project / place / "suite.yaml").write_text("jobs: {}")
    tree = Sources({}, {}).files(load_suite("s", project / place / "suite.yaml")).path
    assert {path.name for path in tree.iterdir()} == sent


def test_a_folder_outside_git_obeys_its_own_rules(project, tmp_path):
    write(tmp_path / "export", "a", "in/.env")
    (tmp_path / "export/.gitignore").write_text(".env")
    assert names(staged(project, "../../export")) == {"a"}


def test_a_repository_that_git_cannot_read_is_not_taken_for_a_plain_folder(project):
    (project / ".git/config").write_text("[")
    with pytest.raises(UserError, match="bad config"):
        staged(project, "../app")


def test_no_mount_is_copied_sent_or_removed(project, tmp_path):
    commit(project, {"app/set/kept": "committed"})
    write(tmp_path, "set/kept", "set/big", "plain/p", "plain/set/under")
    (project / "app/far").symlink_to("../../plain/set")
    points = [project / "app/set", tmp_path / "plain/set"]
    try:
        for point in points:
            if subprocess.run(["mount", "--bind", tmp_path / "set", point], check=False).returncode:
                lacking("the right to mount")
        assert names(staged(project, "../app")) == {"a"}
        assert names(staged(project, "../../plain")) == {"p"}
        whole = staged(project, "..")
        assert ((whole / "app/set/kept").read_text(), (whole / "app/set/big").exists()) == ("committed", False)
        for local in (scan_working_tree(project), scan_stored_tree(Tree("k", tmp_path / "plain"))):
            assert not [path for path in local.manifest.entries if b"set" in path]
        with pytest.raises(OSError, match="mounted"):
            remove(tmp_path / "plain")
        assert names(tmp_path / "set") == {"kept", "big"}
    finally:
        for point in points:
            subprocess.run(["umount", "--lazy", point], check=False, capture_output=True)
