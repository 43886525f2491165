"""A real CMake project's next commit, beside a clean build. RIGRUN_BENCH_PROJECT names another than googletest."""

import os
import shutil
from pathlib import Path

from tests.bench.timing import Row, timed, tool
from tests.support.repos import commit
from tests.support.rig import Rig

PROJECT = Path(os.environ.get("RIGRUN_BENCH_PROJECT", "/usr/src/googletest"))  # Debian's package `googletest`
BUILD = """
cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo -DBUILD_GMOCK=OFF -Dgtest_build_tests=ON
cmake --build build
"""
CHANGE = "int rigrun_next_commit();\nint rigrun_next_commit() { return 1; }\n"


def measure(work):
    if not (PROJECT.is_dir() and shutil.which("ccache")):
        yield Row("A C++ project's next commit", f"needs ccache and {PROJECT}", "", "", "5x", met=False)
        return
    rig, repository = Rig(work / "rig"), shutil.copytree(PROJECT, work / "app", ignore=shutil.ignore_patterns(".git"))

    def build(revision, *, ccache):
        job = {"source": "app", "run": BUILD, "ccache": ccache}
        rig.suite({"build": job}, sources={"app": {"url": str(repository), "commit": revision}})
        return timed([tool("nox"), "-s", "s"], cwd=rig.path, env=rig.env, repeat=1).seconds

    revision = commit(repository)
    first = build(revision, ccache=True)
    compiled = _compiled_by_size(rig, repository)
    clean = build(revision, ccache=False)
    for which, file in (("median", compiled[len(compiled) // 2]), ("largest", compiled[-1])):
        reused = build(commit(repository, {file: CHANGE + file.read_text()}), ccache=True)
        work_done = f"The next commit of {PROJECT.name}, which changes its {which} source, {file.name}"
        times = f"{reused:.1f} s", f"clean {clean:.1f} s", f"{clean / reused:.1f}x"
        yield Row(work_done, *times, "5x", clean >= 5 * reused)
    yield Row("Its first build with ccache", f"{first:.1f} s", f"clean {clean:.1f} s", f"adds {first / clean - 1:.0%}")


def _compiled_by_size(rig, repository):
    [log] = rig.path.glob(".rigrun/runs/*/jobs/s/build/1/log")
    names = {Path(word).stem for word in log.read_text().split() if word.endswith(".o")}
    return sorted((file for file in repository.rglob("*") if file.name in names), key=lambda it: it.stat().st_size)
