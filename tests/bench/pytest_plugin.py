"""The pytest plug-in beside xdist, pytest-split, a process for each test, and bare pytest."""

import json
import math
import random
import shlex
import subprocess
from statistics import NormalDist

from tests.bench.linked_lab import linked_rig
from tests.bench.timing import Row, timed, tool
from tests.support.pytest_projects import write_project
from tests.support.rig import Rig

DEVICES, IMPORT = 8, 2
SLOW_IMPORT = {"conftest.py": f"import time\ntime.sleep({IMPORT})\n"}
SLEEPERS = """
import time, pytest, torch

@pytest.mark.parametrize("n", range({count}))
def test_sleeps(n):
    time.sleep({seconds}[n])
    torch.cuda.synchronize()
"""
BAD_TESTS = """
import ctypes, time, torch

def test_poison(): torch.cuda.is_poisoned = True; torch.cuda.synchronize()
def test_crash(): ctypes.string_at(0)
def test_hang(): time.sleep(1000)
"""
BARE = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def measure(work):
    for part in (balance, bad_tests, last_failed, many_tests):
        yield from part(work / part.__name__)


def sleepers(count, total):
    """Log-normal times: the longest tenth of the tests takes over half of the total."""
    seconds = [math.exp(NormalDist(0, 1.5).inv_cdf((n + 0.5) / count)) for n in range(count)]
    random.Random(1).shuffle(seconds)
    seconds = [round(each * total / sum(seconds), 3) for each in seconds]
    return seconds, {"test_a.py": SLEEPERS.format(count=count, seconds=seconds)}


def on_devices(work, files, **settings):
    rig = Rig(work)
    rig.clusters(box={"devices": DEVICES})
    write_project(rig, SLOW_IMPORT | files, {"test": {"devices": 1, "pytest": {"shards": "auto", **settings}}})
    return rig


def ours(rig, *words, **options):
    return timed([tool("nox"), "-s", "s", "--", *words], cwd=rig.path, env=rig.env, **options)


def peer(rig, script, env=(), **options):
    """In the project's folder."""
    script = f"pytest={shlex.quote(tool('pytest'))}; {script}"
    return timed(["bash", "-ec", script], cwd=rig.path / "app", env=rig.env | BARE | dict(env), **options)


def balance(work):
    seconds, files = sleepers(400, 240)
    rig, bound = on_devices(work, files), IMPORT + max(sum(seconds) / DEVICES, *seconds)
    first, later = (ours(rig, "--cluster", "box", repeat=1).seconds for _ in range(2))
    title, shown = f"{len(seconds)} tests on {DEVICES} devices", f"{later:.1f} s"
    yield Row(f"{title}, without history", f"{first:.1f} s", f"the bound {bound:.1f} s", f"{first / bound:.2f}")
    yield Row(
        f"{title}, with history",
        shown,
        f"the bound {bound:.1f} s",
        f"{later / bound:.2f}",
        "1.15",
        later <= 1.15 * bound,
    )

    subprocess.run(
        [
            tool("uv"),
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--target",
            work / "peers",
            "--python",
            tool("python"),
            "pytest-split==0.11.0",
        ],
        check=True,
    )
    durations = {f"test_a.py::test_sleeps[{n}]": each for n, each in enumerate(seconds)}
    (rig.path / "app/.test_durations").write_text(json.dumps(durations))
    group = f"$pytest -p pytest_split.plugin --splits {DEVICES} --group $0 {{}} || (($? == 5))"  # it may be empty
    split = f"export pytest; seq {DEVICES} | xargs -P {DEVICES} -n 1 bash -c '{group}'"
    xdist = f"$pytest -p xdist.plugin --basetemp=tmp -n {DEVICES}"
    peers = {
        "pytest -n 8": xdist,
        "pytest -n 8 --dist worksteal": f"{xdist} --dist worksteal",
        "pytest-split": split.format(""),
        "pytest-split, least_duration": split.format("--splitting-algorithm least_duration"),
    }
    for name, script in peers.items():
        took = peer(rig, script, {"PYTHONPATH": str(work / "peers")}, repeat=1).seconds
        yield Row("The same", shown, f"{name} {took:.1f} s", f"{later / took:.2f}", "below 1", later < took)


def bad_tests(work):
    seconds, files = sleepers(400, 40)
    rig = on_devices(work, files | {"test_0.py": BAD_TESTS}, test_timeout="5s")
    out = rig.path / "out"
    took = ours(rig, "--cluster", "box", "--out", out, repeat=1, status=1).seconds
    totals = json.loads((out / "report.json").read_text())["totals"]
    wrong = totals["failed"] + totals["errored"]
    yield Row(
        "A poisoning test, a crash and a hang among 400",
        f"{wrong} fail, {totals['passed']} pass",
        "",
        "",
        "3 fail",
        (wrong, totals["passed"]) == (3, len(seconds)),
    )
    one = f'timeout {IMPORT + 5 + 1} $pytest -q "$0" || :'
    each = f"export pytest; $pytest --collect-only -q | grep :: | xargs -P {DEVICES} -n 1 bash -c '{one}'"
    apart = peer(rig, each, repeat=1).seconds
    yield Row(
        "The same",
        f"{took:.1f} s",
        f"a process for each test {apart:.1f} s",
        f"{apart / took:.1f}x sooner",
        "5x",
        apart >= 5 * took,
    )


def last_failed(work):
    with linked_rig(work) as rig:
        files = {f"test_{n}.py": "".join(f"def test_{m}(): pass\n" for m in range(20)) for n in range(50)}
        write_project(rig, SLOW_IMPORT | files | {"test_bad.py": "def test_bad(): assert False\n"}, {"test": {}})

        def edit():
            with (rig.path / "app/test_bad.py").open("a") as file:
                file.write("# edited\n")

        peer(rig, "$pytest", repeat=1, status=1)
        bare = peer(rig, "$pytest --last-failed", before=edit, status=1).seconds
        for place, words, limit in (("here", (), 1), ("over a link of 40 ms", ("--cluster", "ascend"), 3)):
            ours(rig, *words, repeat=1, status=1)
            took = ours(rig, *words, "--last-failed", before=edit, status=1).seconds
            title = f"From an edit to the verdict of --last-failed, {place}"
            yield Row(
                title,
                f"{took:.2f} s",
                f"pytest {bare:.2f} s",
                f"adds {took - bare:.2f} s",
                f"{limit} s",
                took - bare <= limit,
            )


def many_tests(work, count=100_000):
    """Both run in a job, at once so that the machine is equally quick for both, with tests that do nothing."""
    rig, text = Rig(work), f"import pytest\n@pytest.mark.parametrize('n', range({count // 100}))\ndef test_n(n): pass\n"
    files = {f"test_{n}.py": text for n in range(100)} | {"conftest.py": ""}
    job = {"run": "TIMEFORMAT='%U %S'; { time pytest -q >/dev/null; } 2>$JOB_DIR/cpu"}
    write_project(rig, files, {"with": job, "without": job | {"pytest": False}})
    run = rig.run("--jobs", "2", timeout=3600)
    assert run.jobs["with"]["tests"] == count
    plugged, bare = (sum(map(float, (run.files(job) / "cpu").read_text().split())) for job in ("with", "without"))
    yield Row(
        f"{count:,} empty tests, in CPU time",
        f"{plugged:.1f} s",
        f"pytest {bare:.1f} s",
        f"{plugged / bare - 1:+.1%}",
        "5%",
        plugged < 1.05 * bare,
    )
