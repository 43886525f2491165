"""Replays the bundled suites' graphs with scaled sleeps, beside a lower bound and the workflows' own order."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch

from rigrun.run.planning import make_plan
from rigrun.run.request import Request
from tests.bench.timing import Row, timed, tool
from tests.support.rig import Rig

SECONDS = 10  # that each suite's best warm schedule is scaled to
# Assumed, not measured. The first pattern that fits a job's name counts.
MINUTES = {
    "inputs": 0,
    "pytorch": 90,
    "iree": 90,
    "one-iter-build": 15,
    "one-iter*llm*": 20,
    "one-iter*": 60,
    "*build*": 25,
    "venv*": 20,
    "*test*": 30,
    "*70B*": 25,
    "*": 10,
}
DEVICES = {"dipu-camb": 8, "dipu-ascend": 8, "dipu-cuda": 8, "iree-llama-fp8": 1, "primus-torch": 8}


def measure(work):
    os.environ["GIT_ALLOW_PROTOCOL"] = "file"  # planning needs no upstream tree
    graphs = {suite: _graph(suite) for suite in DEVICES}
    with ThreadPoolExecutor(len(graphs)) as pool:  # the jobs only sleep
        for rows in pool.map(lambda suite: list(_compare(work, suite, graphs[suite])), graphs):
            yield from rows


def _compare(work, suite, ours):
    devices, rig = DEVICES[suite], Rig(work / suite)
    scale = SECONDS / _lower_bound(_without_builds(ours), devices)
    theirs = _as_in_the_workflow(suite, ours)
    original = _replay(Rig(work / f"{suite}-original"), theirs, devices, scale)
    for state, jobs in (("cold", ours), ("builds cached", _without_builds(ours))):
        minutes, bound = _replay(rig, ours, devices, scale), _lower_bound(jobs, devices)
        yield Row(
            f"{suite} replayed, {state}",
            f"{minutes:.0f} min, {_device_hours(jobs):.1f} device-hours",
            f"its workflow's order {original:.0f} min, {_device_hours(theirs):.1f} device-hours",
            f"{minutes / bound:.2f}x the lower bound",
            "1.1x",
            minutes <= 1.1 * bound,
        )


def _graph(suite):
    planned = make_plan(Request(suites=(suite,), program="nox", rehearse=False, dry_run=True)).jobs
    names = {job.id: job.name.translate(str.maketrans("[],", "-  ")).strip() for job in planned}
    return {
        names[job.id]: {
            "minutes": next(minutes for pattern, minutes in MINUTES.items() if fnmatch(job.name, pattern)),
            "needs": [names[need] for need in job.needs],
            "devices": job.spec.devices or int(job.spec.login),  # a driver's models hold a device
            "exclusive": job.spec.exclusive,
            "cache": job.spec.cache,
            **({"timeout": f"{job.spec.timeout:.0f}s"} if job.spec.timeout else {}),
        }
        for job in planned
    }


def _as_in_the_workflow(suite, ours):
    """Nothing is cached, and steps of one workflow job run in turn."""
    jobs = {name: job | {"cache": False} for name, job in ours.items()}
    steps = [name for name in jobs if name.startswith("one-iter")]
    if suite in ("dipu-camb", "dipu-cuda"):  # builds hold a device
        jobs |= {name: job | {"devices": 1} for name, job in jobs.items() if name.startswith("build")}
    if suite in ("dipu-camb", "dipu-ascend"):  # and wait for CUDA's build and tidy
        jobs = {name: job | {"needs": job["needs"] or ["cuda"]} for name, job in jobs.items()}
        jobs["cuda"] = {"minutes": MINUTES["*build*"] + MINUTES["*"], "needs": [], "devices": 0}
    if suite == "dipu-ascend":  # the site keeps PyTorch's build
        jobs["pytorch"]["minutes"] = 0
    if not suite.startswith("dipu"):  # one runner holds its devices from the first step to the last
        jobs = {name: job | {"devices": DEVICES[suite]} for name, job in jobs.items()}
        jobs |= {"second-venv": jobs["venv"]} if suite == "primus-torch" else {}
        steps = list(jobs)
    for before, step in itertools.pairwise(steps):
        jobs[step] = jobs[step] | {"needs": [*jobs[step]["needs"], before]}
    return jobs


def _without_builds(jobs):
    return {name: job | {"minutes": 0} if job["cache"] else job for name, job in jobs.items()}


def _replay(rig, jobs, devices, scale):
    def sleeper(name, minutes, **keys):
        return keys | {"run": f"sleep {minutes * scale:.2f}", "env": {"NAME": name}}

    rig.clusters(box={"devices": devices, "jobs": 32})
    rig.suite({name: sleeper(name, **job) for name, job in jobs.items()})
    timing = timed([tool("nox"), "-s", "s", "--", "--cluster", "box"], cwd=rig.path, env=rig.env, repeat=1)
    return timing.seconds / scale


def _device_hours(jobs):
    return sum(job["minutes"] * job["devices"] for job in jobs.values()) / 60


def _lower_bound(jobs, devices):
    """The best of all orders of the jobs that need devices. If each needs them all, any order is as good."""
    competing = [name for name, job in jobs.items() if job["devices"]]
    alike = all(jobs[name]["devices"] == devices for name in competing)
    return min(
        _makespan(jobs, order, devices) for order in ([competing] if alike else itertools.permutations(competing))
    )


def _makespan(jobs, order, devices):
    """Places each job in turn, after its needs, at the first moment when it fits."""
    spans = {}

    def fits(job, start):
        moments = [start, *(begin for begin, _ in spans.values() if start < begin < start + job["minutes"])]
        held = (sum(jobs[name]["devices"] for name, (a, b) in spans.items() if a <= at < b) for at in moments)
        return max(held) + job["devices"] <= devices

    def place(name):
        if name not in spans:
            job = jobs[name]
            ready = max(map(place, job["needs"]), default=0)
            start = min(at for at in (ready, *(end for _, end in spans.values())) if at >= ready and fits(job, at))
            spans[name] = (start, start + job["minutes"])
        return spans[name][1]

    return max(map(place, [*order, *jobs]))
