"""Odd paths, odd output, the C locale, no privileges, and a cache that cannot be written."""

import os
import subprocess

import pytest

from tests.support.needs import lacking
from tests.support.repos import commit
from tests.support.rig import BIN, Outcome, Rig

ODD = """it's a "päth" $HOME [1]"""


@pytest.fixture
def odd_rig(tmp_path):
    rig = Rig(tmp_path / ODD)
    yield rig
    rig.close()


def unprivileged(rig, *options, out="out"):
    """Root, too, then obeys file modes."""
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    command = [*drop, BIN / "nox", "-s", "s", "--", "--out", out, *options]
    done = subprocess.run(command, cwd=rig.path, env=rig.env, capture_output=True, text=True, check=False)
    return Outcome(done.returncode, done.stdout, done.stderr, rig.path / out)


def whole_path(rig):
    """A source, a venv, a cached build, suite files, a secret, JUnit and binary output."""
    source = {"url": str(rig.path / "äpp"), "commit": commit(rig.path / "äpp", {"ü x": "1"})}
    rig.write("suites/s/r.xml", '<testsuite><testcase name="ñ"/></testsuite>')
    test = """test -e 'ü x' -a -e built; python -c 'import os; assert os.environ["WORD"] == "日本"'
              cp "$SUITE_DIR/r.xml" "$JOB_DIR/é.xml"; echo "$TOKEN"; head -c 100000 /dev/urandom"""
    jobs = {
        "bäu": {"source": "app", "run": "mkdir closed; touch built closed/x; chmod a-w closed", "cache": True},
        "test": {"from": "bäu", "matrix": {"WORD": ["日本"]}, "run": test, "junit": "*.xml", "secrets": ["TOKEN"]},
        "noise": {"run": "head -c 100000 /dev/urandom; exit 1"},
    }
    rig.suite(jobs, sources={"app": source}, python={})
    rig.env["TOKEN"] = "sëcret-value"
    return {"venv": "passed", "bäu": "passed", "test[日本]": "passed", "noise": "exit"}


def test_odd_paths_in_the_c_locale_without_privileges(odd_rig):
    expected = whole_path(odd_rig)
    odd_rig.env |= {"LC_ALL": "C", "LANG": "C"}
    outcome = unprivileged(odd_rig)
    assert outcome.verdicts == expected, outcome.output
    assert "Traceback" not in outcome.output
    assert (outcome.folder / outcome.jobs["test[日本]"]["log"]).read_bytes().startswith(b"***\n")
    assert odd_rig.invoke("report", "--junit", outcome.folder, "--out", "merged").status == 1
    assert (odd_rig.path / "merged/report.html").exists()


def test_a_read_only_cache_is_one_message(rig):
    whole_path(rig)
    rig.cache.mkdir(mode=0o555)
    outcome = unprivileged(rig)
    assert outcome.status == 1
    assert f"cannot write to its root, {rig.cache}" in outcome.output
    assert "Traceback" not in outcome.output
    assert not outcome.folder.exists()


@pytest.fixture
def small_cache(rig):
    rig.cache.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", rig.cache], check=False).returncode:
        lacking("the right to mount a tmpfs")
    yield rig.cache
    subprocess.run(["umount", rig.cache], check=True)


def test_a_build_that_fills_the_cache_is_never_reused(rig, small_cache):
    build = 'echo began >>"$SCRATCH/builds"; [[ -e $SCRATCH/modest ]] || head -c 30M /dev/zero >big || true'
    rig.suite({"build": {"run": f"{build}; echo made >made", "cache": True}})
    assert rig.run().status == 1
    assert "is full" in rig.run().output
    assert rig.invoke("clean", "--older-than", "0").status == 0
    (rig.scratch / "modest").touch()
    assert rig.run().verdicts == {"build": "passed"}
    assert (rig.scratch / "builds").read_text().split() == ["began"] * 2
