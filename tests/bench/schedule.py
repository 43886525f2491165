"""Replays the bundled suites' graphs with scaled sleeps, beside a lower bound and the workflows' own order."""

import itertools
from fnmatch import fnmatch

from rigrun.load.catalog import suite_file
from rigrun.load.cluster import Cluster
from rigrun.load.loader import load_suite
from rigrun.plan.expand import expand
from tests.bench.timing import Row, timed, tool
from tests.support.rig import Rig

SECONDS_A_MINUTE = 0.05
# Assumed, not measured. The first pattern that fits a job's name counts.
MINUTES = {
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
    for suite, devices in DEVICES.items():
        ours = _graph(suite)
        rig = Rig(work / suite)
        original = _replay(Rig(work / f"{suite}-original"), _as_in_the_workflow(suite, ours), devices)
        for state, jobs in (("cold", ours), ("builds cached", _without_builds(ours))):
            minutes, bound = _replay(rig, ours, devices)[0], _lower_bound(jobs, devices)
            yield Row(
                f"{suite} replayed, {state}",
                f"{minutes:.0f} min, {_device_hours(jobs):.1f} device-hours",
                f"its workflow's order {original[0]:.0f} min, {original[1]:.1f} device-hours",
                f"{minutes / bound:.2f}x the lower bound",
                "1.1x",
                minutes <= 1.1 * bound,
            )


def _graph(suite):
    planned = expand(load_suite(suite, suite_file(suite)), "local", Cluster())
    names = {job.id: job.name.translate(str.maketrans("[],", "-  ")).strip() for job in planned}
    return {
        names[job.id]: {
            "minutes": next(minutes for pattern, minutes in MINUTES.items() if fnmatch(job.name, pattern)),
            "needs": [names[need] for need in job.needs],
            "devices": job.spec.devices or int(job.spec.login),  # a driver's models hold a device
            "exclusive": job.spec.exclusive,
            "cache": job.spec.cache,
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


def _replay(rig, jobs, devices):
    def sleeper(name, minutes, **keys):
        return keys | {"run": f"sleep {minutes * SECONDS_A_MINUTE:.2f}", "env": {"NAME": name}}

    rig.clusters(box={"devices": devices, "jobs": 32})
    rig.suite({name: sleeper(name, **job) for name, job in jobs.items()})
    timing = timed([tool("nox"), "-s", "s", "--", "--cluster", "box"], cwd=rig.path, env=rig.env, repeat=1)
    return timing.seconds / SECONDS_A_MINUTE, _device_hours(jobs)


def _device_hours(jobs):
    return sum(job["minutes"] * job["devices"] for job in jobs.values()) / 60


def _lower_bound(jobs, devices):
    """The longest path, or the device work that cannot begin before some moment, spread over all the devices."""
    starts = {}
    for name, job in jobs.items():
        starts[name] = max((starts[need] + jobs[need]["minutes"] for need in job["needs"]), default=0)
    path = max(starts[name] + job["minutes"] for name, job in jobs.items())
    later = ({name: job for name, job in jobs.items() if starts[name] >= start} for start in starts.values())
    return max(
        path, *(start + _device_hours(rest) * 60 / devices for start, rest in zip(starts.values(), later, strict=True))
    )
