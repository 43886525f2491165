"""A real CMake project's next commit, beside a clean build. RIGRUN_BENCH_PROJECT names another than googletest."""

import os
import shutil
from pathlib import Path

from tests.bench.timing import Row, timed, tool
from tests.support.repos import commit
from tests.support.rig import Rig

PROJECT = Path(os.environ.get("RIGRUN_BENCH_PROJECT", "/usr/src/googletest"))  # Debian's package `googletest`
BUILD = "cmake -B build -G Ninja -DCMAKE_BUILD_TYPE=RelWithDebInfo -Dgtest_build_samples=ON && cmake --build build"


def measure(work):
    if not (PROJECT.is_dir() and shutil.which("ccache")):
        yield Row("A C++ project's next commit", f"needs ccache and {PROJECT}", "", "", "5x", met=False)
        return
    rig, repository = Rig(work / "rig"), shutil.copytree(PROJECT, work / "app", ignore=shutil.ignore_patterns(".git"))

    def build(revision, *, ccache):
        job = {"source": "app", "run": BUILD, "ccache": ccache}
        rig.suite({"build": job}, sources={"app": {"url": str(repository), "commit": revision}})
        return timed([tool("nox"), "-s", "s"], cwd=rig.path, env=rig.env, repeat=1).seconds

    first = build(commit(repository, {}), ccache=True)
    # Of the files that were compiled, the one in the middle by size.
    name, text = _middle_source(rig, repository)
    following = commit(
        repository, {name: f"int rigrun_next_commit();\nint rigrun_next_commit() {{ return 1; }}\n{text}"}
    )
    reused, clean = build(following, ccache=True), build(following, ccache=False)
    work_done = f"The next commit of {PROJECT.name}, which changes {Path(name).name}"
    yield Row(work_done, f"{reused:.1f} s", f"clean {clean:.1f} s", f"{clean / reused:.1f}x", "5x", clean >= 5 * reused)
    yield Row("Its first build with ccache", f"{first:.1f} s", f"clean {clean:.1f} s", f"adds {first / clean - 1:.0%}")


def _middle_source(rig, repository):
    [log] = rig.path.glob(".rigrun/runs/*/jobs/s/build/1/log")
    compiled = {Path(word).stem for word in log.read_text().split() if word.endswith(".o")}
    files = sorted((file for file in repository.rglob("*") if file.name in compiled), key=lambda it: it.stat().st_size)
    return str(files[len(files) // 2].relative_to(repository)), files[len(files) // 2].read_text()
