"""`invoke sync` and `send_tree`, on this machine's files and over the lab's sshd."""

import json
import os
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rigrun.errors import UserError
from rigrun.hosts.host import Host
from rigrun.load.cluster import Cluster
from rigrun.stage.mirror import check_out
from rigrun.stage.store import Tree
from rigrun.stage.sync import manifest, send_tree, transfer
from rigrun.stage.sync.local_tree import scan_working_tree
from tests.support.needs import need_program
from tests.support.repos import commit, git
from tests.support.rig import wait_for

FILES = {f"src/{n}.c": f"int f{n};\n" for n in range(20)} | {"run.sh": "#!/bin/sh\n", ".gitignore": "*.o\n"}
ODD_NAMES = [
    "a b",
    "-rf",
    "#c",
    ";d",
    "new\nline",
    "tab\t",
    "$(x)'\"",
    "*",
    "back\\n",
    "é",
    os.fsdecode(b"\xff"),
    "d /. ",
]


def contents(folder):
    """All but git's own files."""

    def describe(path):
        mode = stat.filemode(path.lstat().st_mode)
        return mode, path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    found = {path.relative_to(folder): path for path in folder.rglob("*")}
    return {str(name): describe(path) for name, path in found.items() if ".git" not in name.parts}


def job_copy(tree, place):
    subprocess.run(["cp", "-a", tree, place], check=True)
    return place


class Site(Host):
    """This machine, with `hooks` that run before a step of the node program or before the files are sent."""

    def __init__(self, root):
        super().__init__("site", Cluster(root=str(root)))
        self.trees, self.hooks, self.calls, self.news = root / "trees", {}, 0, []

    def remote(self, function, timeout):
        self.calls += 1
        self.hooks.pop(function.__name__, lambda: None)()
        return super().remote(function, timeout)

    def rsync(self, arguments, **options):
        if "--files-from=-" in arguments:
            self.hooks.pop("push", lambda: None)()
        return super().rsync(arguments, **options)

    def sync(self, folder):
        local = scan_working_tree(folder)
        return transfer.send(transfer.RemoteTree(self, self.root, local.key), lambda: local, self.news.append).path


@pytest.fixture(scope="module")
def rsync():
    need_program("rsync")


@pytest.fixture
def site(tmp_path, rsync):
    return Site(tmp_path / "the root")


@pytest.fixture
def app(tmp_path):
    commit(tmp_path / "app", FILES)
    return tmp_path / "app"


def test_a_working_tree_arrives_as_it_is_and_earlier_trees_stay(site, app):
    first, before = site.sync(app), contents(app)
    (app / "src/1.c").write_text("int edited;\n")
    (app / "src/2.c").unlink()
    (app / "src/3.c").chmod(0o755)
    (app / "out").symlink_to("../elsewhere")
    (app / "d ").mkdir()
    for name in ODD_NAMES:
        (app / name).write_text("odd")
    expected = contents(app)
    (app / "ignored.o").touch()
    second = site.sync(app)
    assert (contents(first), contents(second)) == (before, expected)
    assert (first / "src/4.c").samefile(second / "src/4.c")
    assert not (first / "src/4.c").samefile(app / "src/4.c")
    for name in ODD_NAMES[::2]:
        (app / name).unlink()
    commit(app, {"ignored.o": None})
    assert contents(site.sync(app)) == contents(app)


def test_a_fresh_clone_sends_only_what_changed(site, app, tmp_path):
    first = site.sync(app)
    git(tmp_path, "clone", "-q", app, "same")
    assert site.sync(tmp_path / "same") == first
    commit(app, {"src/1.c": "int changed;\n"})
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{app}", "next")
    commit(tmp_path / "other", {"unrelated": "and newer"})
    site.sync(tmp_path / "other")
    assert contents(site.sync(tmp_path / "next")) == contents(app)
    assert site.news[-1] == "sending 1 of 23 files and folders"


def test_git_answers_in_a_job_and_in_its_submodules(site, app, tmp_path):
    commit(tmp_path / "lib", {"lib.c": "one\n"})
    git(app, "submodule", "add", "-q", tmp_path / "lib", "third/lib")
    git(app, "submodule", "add", "-q", tmp_path / "lib", "third/absent")
    git(app, "config", "http.extraheader", "AUTHORIZATION: hush")
    commit(app)
    git(app, "submodule", "deinit", "-q", "third/absent")
    site.sync(app)
    inner = commit(app / "third/lib", {"more.c": "two\n"})
    head = commit(app, {"src/1.c": "int changed;\n"}, "The subject")
    copy = job_copy(site.sync(app), tmp_path / "job")
    assert contents(copy) == contents(app)
    shutil.rmtree(app)
    assert (git(copy, "rev-parse", "HEAD"), git(copy / "third/lib", "rev-parse", "HEAD")) == (head, inner)
    assert (git(copy, "log", "-1", "--format=%s"), git(copy, "describe", "--always")) == ("The subject", head[:7])
    assert "hush" not in (copy / ".git/config").read_text()
    git(copy, "fsck", "--full")
    (copy / "src/2.c").write_text(FILES["src/2.c"])
    git(copy, "diff", "--quiet")
    assert git(copy, "status", "--porcelain") == ""
    (copy / "src/2.c").write_text("int rewritten;\n")
    (copy / "third/lib/lib.c").write_text("three\n")
    assert "-int f2;\n+int rewritten;" in git(copy, "diff")
    assert git(copy / "third/lib", "status", "--porcelain") == "M lib.c"


def test_packs_do_not_pile_up(site, app, monkeypatch):
    monkeypatch.setattr(manifest, "_MOST_PACKS", 2)
    counts = []
    for number in range(3):
        commit(app, {"src/1.c": str(number)})
        tree = site.sync(app)
        git(tree, "fsck", "--full")
        counts.append(len(list(tree.glob(".git/objects/pack/*.pack"))))
    assert counts == [1, 2, 1]


def test_other_checkouts_of_one_commit_are_other_trees(site, app, tmp_path):
    site.sync(app)
    git(tmp_path, "clone", "-q", "--config=core.autocrlf=true", app, "crlf")
    git(tmp_path, "clone", "-q", "--sparse", app, "sparse")
    for name in ("crlf", "sparse", "app"):
        assert contents(site.sync(tmp_path / name)) == contents(tmp_path / name)


def test_a_cached_tree_travels_whole_and_is_then_found_in_one_round_trip(site, app, tmp_path):
    first = site.sync(app)
    stored = tmp_path / "stored"
    check_out(app, head := commit(app, {"src/1.c": "int changed;\n"}), stored)
    (stored / "product.o").write_text("made by prepare")
    (stored / "empty").mkdir()
    commit(stored / "pack/model", {"a": "1"})
    commit(stored / "pack/model", {"a": "2"})
    sent = send_tree(site, site.root, Tree("a" * 20, stored))
    assert sent == Tree("a" * 20, site.trees / ("a" * 20))
    assert contents(sent.path) == contents(stored)
    assert (git(sent.path, "rev-parse", "HEAD"), git(sent.path / "pack/model", "show", "main~:a")) == (head, "1")
    assert (first / "src/4.c").samefile(sent.path / "src/4.c")
    os.utime(sent.path, (0, 0))
    site.calls = 0
    assert send_tree(site, site.root, Tree("a" * 20, tmp_path / "never read")) == sent
    assert (site.calls, sent.path.stat().st_mtime > 0) == (1, True)


def test_a_root_that_is_the_cache_is_left_alone(site):
    commit(tree := site.trees / ("a" * 20), FILES)
    assert send_tree(site, site.root, Tree(tree.name, tree)).path == tree
    assert list(site.trees.iterdir()) == [tree]


_PATHS = st.lists(st.sampled_from(["a", "b", "c\n"]), min_size=1, max_size=3).map("/".join)
_TREES = st.dictionaries(_PATHS, st.sampled_from(["one", "two", "executable", "link"]), max_size=6)


@pytest.mark.usefixtures("rsync")
@settings(max_examples=15)
@given(st.lists(_TREES, min_size=2, max_size=3))
def test_any_plain_folder_can_follow_any_other(tmp_path_factory, trees):
    place = tmp_path_factory.mktemp("follow")
    site, landed = Site(place / "root"), []
    for number, tree in enumerate(trees):
        folder = place / str(number)
        for name, kind in (tree | {"shared": "one"}).items():
            if not any(other.startswith(f"{name}/") for other in tree):
                file = folder / name
                file.parent.mkdir(parents=True, exist_ok=True)
                if kind == "link":
                    file.symlink_to("..")
                else:
                    file.write_text(kind.replace("executable", "one"))
                    file.chmod(0o755 if kind == "executable" else 0o644)
        landed.append((site.sync(folder), folder))
    assert all(contents(tree) == contents(folder) for tree, folder in landed)
    assert not any("cannot" in news for news in site.news)


DAMAGE = {
    "written": lambda tree: (tree / "src/5.c").write_text("int XX;\n"),
    "chmod": lambda tree: (tree / "src/5.c").chmod(0o600),
    "added": lambda tree: (tree / "src/new").touch(),
    "deleted": lambda tree: (tree / "src/5.c").unlink(),
    "cleaned": lambda tree: subprocess.run(["rm", "-rf", *tree.parent.glob(f"{tree.name}*")], check=True),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("moment", ["look", "link_base", "land"])
def test_a_damaged_base_does_not_spread(site, app, damage, moment):
    base = site.sync(app)
    commit(app, {"src/1.c": "int changed;\n"})
    site.hooks[moment] = lambda: DAMAGE[damage](base)
    assert contents(site.sync(app)) == contents(app)
    assert not site.hooks
    assert not list(site.trees.glob("*.partial.*"))


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_tree_is_replaced(site, app, damage):
    DAMAGE[damage](tree := site.sync(app))
    assert contents(site.sync(app)) == contents(tree) == contents(app)


def test_nothing_is_written_through_a_link_in_a_damaged_base(site, app, tmp_path):
    base = site.sync(app)
    outside = (base / "src").rename(tmp_path / "outside")
    (base / "src").symlink_to(outside)
    before = contents(outside)
    commit(app, {"src/1.c": "int changed;\n", "src/2.c": None})
    assert (contents(site.sync(app)), contents(outside)) == (contents(app), before)


def test_the_first_of_two_syncs_to_land_stays(site, app):
    landed = []
    site.hooks["land"] = lambda: landed.append(Site(Path(site.root)).sync(app).stat().st_ino)
    assert [site.sync(app).stat().st_ino] == landed
    assert not [*site.trees.glob("*.partial.*"), *site.trees.glob("*.damaged.*")]


def test_an_edit_during_the_sync_lands_nothing(site, app):
    site.hooks["push"] = lambda: (app / "src/5.c").write_text("int XX;\n")
    with pytest.raises(UserError, match=r"5\.c changed while it was being sent"):
        site.sync(app)
    assert not list(site.trees.iterdir())


def test_a_write_that_fails_lands_nothing(rig, app):
    (app / "large").write_bytes(os.urandom(200_000))
    rig.clusters(site={"root": str(rig.scratch)})
    rig.write("bin/rsync", f'#!/bin/bash\ntrap "" XFSZ; ulimit -f 100; exec {need_program("rsync")} "$@"\n')
    done = rig.invoke("sync", "--cluster", "site", "--path", app)
    assert (done.status, "cluster 'site'" in done.stderr, "File too large" in done.stderr) == (1, True, True)
    assert not list((rig.scratch / "trees").iterdir())


def test_a_killed_sync_lands_nothing_and_the_next_one_works(rig, app):
    rig.clusters(site={"root": str(rig.scratch)})
    slow = rig.write("bin/rsync", f'#!/bin/sh\n{need_program("rsync")} "$@"; kill -KILL $PPID\n')
    assert rig.invoke("sync", "--cluster", "site", "--path", app).status == -9
    assert wait_for(lambda: [".partial." in path.name for path in (rig.scratch / "trees").iterdir()]) == [True]
    slow.unlink()
    done = rig.invoke("sync", "--cluster", "site", "--path", app)
    assert contents(Path(done.stdout.removeprefix("site: ").strip())) == contents(app)


def test_the_host_needs_only_python_and_rsync(site, app, tmp_path, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setenv("PATH", str(tmp_path / "nothing"))
        site.connect()
    first = site.sync(app)
    commit(app, {"src/1.c": None})
    assert (site.sync(app) / "run.sh").samefile(first / "run.sh")


def test_a_failed_cluster_is_named_and_the_others_finish(lab_rig, app):
    lab_rig.cluster("broken", like="ascend", root="/dev/null/root")
    lab_rig.cluster("camb", root=str(lab_rig.root("it's $odd [1]")))
    for text in ("int one;\n", "int two;\n"):
        commit(app, {"src/1.c": text, "new\nline": text})
        clusters = ("--cluster", "camb", "--cluster", "broken", "--cluster", "ascend")
        done = lab_rig.invoke("sync", *clusters, "--path", app, "--json")
        assert (done.status, "cluster 'broken'" in done.stderr) == (1, True)
        places = json.loads(done.stdout)
        assert sorted(places) == ["ascend", "camb"], done.stderr
        assert all(contents(Path(place["path"])) == contents(app) for place in places.values())
    assert "camb: sending 2 of" in done.stderr
    assert "cannot link" not in done.stderr


def test_a_suite_sends_its_sources_and_files(lab_rig, app):
    source = {"url": str(app), "commit": git(app, "rev-parse", "HEAD"), "prepare": "echo made > product.o"}
    lab_rig.suite({"one": {"source": "app", "run": "true"}}, sources={"app": source})
    lab_rig.write("suites/s/helper.py", "print()\n")
    (app / "src/1.c").write_text("int edited;\n")
    for options, text in (((), FILES["src/1.c"]), (("--source", f"app={app}"), "int edited;\n")):
        done = lab_rig.invoke("sync", "--cluster", "ascend", "--suite", "s", "--json", *options)
        places = json.loads(done.stdout)["ascend"]
        assert Path(places["path"], "helper.py").exists()
        assert [Path(places["sources"]["app"], name).read_text() for name in ("product.o", "src/1.c")] == [
            "made\n",
            text,
        ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "name a cluster with --cluster"),
        (("--cluster", "sit"), "Did you mean 'site'?"),
        (("--cluster", "site", "--path", "nowhere"), "nowhere is not a folder"),
        (("--cluster", "site", "--path", ".", "--suite", "s"), "not both"),
        (("--cluster", "site", "--source", "a=."), "Name that with --suite"),
        (("--cluster", "site", "--path", "."), "the root of cluster 'site' lies in"),
    ],
)
def test_a_mistake_gets_one_message(rig, options, message):
    rig.clusters(site={"root": str(rig.scratch)})
    rig.write("scratch/trees/earlier", "tree")
    done = rig.invoke("sync", *options)
    assert (done.status, message in done.stderr, "Traceback" in done.stderr) == (2, True, False)
