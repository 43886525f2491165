"""What the checks on shared trees cost, and what it costs to make a copy its own."""

import subprocess
import time

from rigrun.node import seals
from rigrun.node.files import remove
from rigrun.node.places import place_of, with_place
from rigrun.node.relocation import relocate
from tests.bench.timing import Row, timed, tool
from tests.support.repos import commit
from tests.support.rig import Rig

FILES, CHILDREN = 50_000, 10
# As CMake leaves them: its own files hold the tree's path, and so does each object's debug information.
BUILD = """
for folder in d*/; do
  mkdir -p "build/$folder"
  for name in 1 2 3 4 5; do
    printf '%s/%s\\n' "$PWD" "$folder"{1..40} >"build/$folder$name.o.d"
    { head -c 60000 /dev/urandom; echo "$PWD"; } >"build/$folder$name.o"
  done
done
"""


def measure(work):
    rig = Rig(work / "rig")
    content = {f"d{number % 250}/f{number}.c": f"int f{number}(void);\n" * 200 for number in range(FILES)}
    sources = {"app": {"url": str(work / "app"), "commit": commit(work / "app", content)}}
    children = {"from": "build", "matrix": {"N": list(range(CHILDREN))}, "run": "test -e build"}
    rig.suite({"build": {"source": "app", "cache": True, "run": BUILD}, "test": children}, sources=sources)
    session = [tool("nox"), "-s", "s", "--", "--jobs", "2"]
    timed(session, cwd=rig.path, env=rig.env, repeat=1)
    [built] = (str(tree.parent) for tree in rig.cache.glob("builds/*/*/tree"))
    warm = timed(session, cwd=rig.path, env=rig.env).seconds
    # The build's seal is checked once for its reuse, and once by each child; two children run at a time.
    checks = _seconds(lambda: seals.check(built)) * (1 + CHILDREN / 2)
    share = checks / (warm - checks)
    work_done = f"A warm run with {FILES:,} files and {CHILDREN} `from` children"
    yield Row(work_done, f"{warm:.1f} s", f"checks {checks:.2f} s", f"they add {share:.0%}", "10%", share <= 0.1)
    yield _relocation(built, with_place(built, "c" * 20))


def _relocation(built, copy):
    old, copying, moving = place_of(built), [], []
    for _ in range(3):
        copying.append(_seconds(lambda: subprocess.run(["cp", "-aT", built, copy], check=True), repeat=1))
        paths = seals.read(built).mentions[old]
        moving.append(_seconds(lambda paths=paths: relocate(copy, paths, old, place_of(copy)), repeat=1))
        remove(copy)
    share, work_done = min(moving) / min(copying), f"Relocating such a copy, {len(paths):,} of its files"
    times = f"{min(moving):.2f} s", f"copying it {min(copying):.2f} s"
    return Row(work_done, *times, f"adds {share:.0%}", "20%", share <= 0.2)


def _seconds(work, repeat=5):
    times = []
    for _ in range(repeat):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return sorted(times)[repeat // 2]
