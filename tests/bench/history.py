"""What a long history costs, and how often the gate is right beside the rule of comparing with the last run."""

import os
import random
import time
from unittest import mock

from msgspec.structs import replace

from rigrun.history.baselines import load_baselines
from rigrun.history.gate import sampled
from rigrun.history.record import record
from rigrun.history.store import open_store
from rigrun.load.suite import JobSpec, Metric
from rigrun.plan.job import Job
from rigrun.results import Check, JobResult, Run
from tests.bench.timing import Row, timed, tool
from tests.history.simulation import Gate, Trials, last_run_rule, rate
from tests.support.rig import Rig

RUNS, CASES, BENCHMARKS = 1000, 2000, 40
METRICS = {"speed": Metric(better="higher"), "tflops": Metric(better="higher")}


def measure(work):
    yield from _stored(Rig(work / "tests"), BENCHMARKS, f"{BENCHMARKS} jobs of {CASES // BENCHMARKS} tests")
    yield from _stored(Rig(work / "jobs"), CASES, f"{CASES:,} jobs")
    yield from _simulated()


def _stored(rig, count, shape):
    """40 jobs have two gated metrics each. One case in a hundred fails."""
    chance = random.Random(8)
    specs = [JobSpec(run="true", reader="json", metrics=METRICS if n < BENCHMARKS else {}) for n in range(count)]
    jobs = [Job(id=f"s/j{n}", suite="s", name=f"j{n}", spec=spec, cluster="c") for n, spec in enumerate(specs)]
    band = Check(better="higher", runs=40, level=100.0, margin=5.0, settled=True)

    def made(number):
        results = []
        for job in jobs:
            metrics = {name: chance.gauss(100, 2) for name in job.spec.metrics}
            checks = {name: sampled(band, [value]) for name, value in metrics.items()}
            results.append(
                JobResult(suite="s", name=job.name, status="passed", key="k", metrics=metrics, checks=checks)
            )
        for case in chance.sample(range(CASES), CASES // 100):
            tests = results[case % count].failed_tests | {f"test_{case}": None}
            results[case % count] = replace(results[case % count], status="failed", reason="tests", failed_tests=tests)
        return Run(id=str(number), suites=("s",), rehearsal=False, started=number + 1, ended=number + 2), results

    with mock.patch.dict(os.environ, RIGRUN_HISTORY=str(rig.cache / "history.sqlite")):
        with open_store(write=True) as store:
            for number in range(RUNS):
                store.add(*made(number))
        timings = []
        for run, results in map(made, range(RUNS, RUNS + 5)):
            began = time.perf_counter()
            history, (recorded, _) = load_baselines(run, jobs, lambda _: ""), record(run, results)
            timings.append(time.perf_counter() - began)
            assert history.checks["s/j0"]["speed"].runs == 40
            assert not recorded.unrecorded
    adding, asking = sorted(timings)[2], timed([tool("invoke"), "history"], cwd=rig.path, env=rig.env).seconds
    yield Row(f"Gate and record, after {RUNS:,} runs of {shape}", f"{adding:.3f} s", "", "", "0.3 s", adding < 0.3)
    yield Row(f"`invoke history`, after {RUNS:,} runs of {shape}", f"{asking:.2f} s", "", "", "1 s", asking < 1)


def _simulated():
    rules = Gate, last_run_rule(0.05), last_run_rule(0.1)
    for work, trial, times, arguments, (low, high) in (
        ("False alarm in an unchanged run of 40 series", "unchanged_run", 3000, (), (0, 0.01)),
        ("False alarms per 100 such runs, over a long life", "long_life", 1500, (), (0, 0.01)),
        ("A 10% loss is caught", "loss", 10_000, (), (0.95, 1)),
        ("Ten losses of 2% in a row are caught", "losses_in_a_row", 2000, (), (0.99, 1)),
        ("A hundred losses of 0.2% in a row are caught", "losses_in_a_row", 500, (0.002, 100), (0.99, 1)),
        ("False alarm after one lucky run", "after_a_lucky_run", 10_000, (), (0, 0.001)),
        ("False alarm when a constant changes by 0.9%", "constant", 1, (), (0, 0)),
    ):
        ours, *peers = (rate(getattr(Trials(rule, seed=1), trial), times, *arguments) for rule in rules)
        against = "5% below the last run {:.1%}; 10% below it {:.1%}".format(*peers)
        target = f"at least {low:.0%}" if low else f"at most {high:.1%}"
        yield Row(work, f"{ours:.2%}", against, "", target, low <= ours <= high)
