"""The promises under stress: random graphs with a killed runner, and a job that prints 5 GB."""

import contextlib
import traceback
from concurrent.futures import ThreadPoolExecutor

from tests.bench.timing import Row, timed, tool
from tests.support.chaos import survive, survive_on_the_lab
from tests.support.lab import Lab, LabRig
from tests.support.rig import Rig


def measure(work):
    with ThreadPoolExecutor(4) as pool:
        yield _row("on this machine", pool.map(lambda seed: _try(survive, Rig(work / str(seed)), seed), range(180)))
    lab = Lab(work / "lab")
    lab.up("")
    try:
        kills = (_try(survive_on_the_lab, LabRig(work / str(seed), lab), seed) for seed in range(180, 210))
        yield _row("on the lab, with dropped connections and preemption", kills)
    finally:
        lab.down()
    yield _flood(Rig(work / "flood"))


def _try(trial, rig, seed):
    with contextlib.closing(rig):
        try:
            return trial(rig, seed)
        except AssertionError:
            traceback.print_exc()
            return None


def _row(where, outcomes):
    outcomes = list(outcomes)
    broken, kills = outcomes.count(None), sum(filter(None, outcomes))
    work = f"{len(outcomes)} random graphs with faults {where}"
    return Row(work, f"{kills} kills, {broken} broken promises", "", "", "none", not broken)


def _flood(rig):
    size = 5 * 10**9
    command = f"head -c {size} /dev/zero | tr '\\0' x"
    rig.suite({"flood": {"run": f"{command}; exit 1"}})
    ours = timed([tool("nox"), "-s", "s", "--", "--out", "run"], cwd=rig.path, env=rig.env, repeat=1, status=1)
    log = rig.path / "run/jobs/s/flood/1/log"
    assert log.stat().st_size == size
    bare = timed(["bash", "-c", f"{command} >{log}"], repeat=1)
    return Row(
        "A job that prints one line of 5 GB, then fails",
        f"{ours.seconds:.1f} s, {ours.megabytes:.0f} MB",
        f"the bare command {bare.seconds:.1f} s",
        f"{ours.seconds / bare.seconds:.1f}x the time",
        "100 MB",
        ours.megabytes < 100,
    )
