"""The index of a month of 1,000 runs: what it adds to publishing, and how soon it opens beside one small report."""

import random
import shutil
import time

from rigrun.history.month import DAY
from rigrun.publish.publisher import publish
from rigrun.results import Check, KnownBad, Provenance, SourceRecord
from tests.bench.timing import Row
from tests.report.samples import START, bad, finish, job, sampled
from tests.support.browser import chromium, serving

RUNS, JOBS = 1000, 20
SUITES = ("training", "operators", "inference", "compiler")


def write_runs(top, count=RUNS):
    chance = random.Random(3)
    known = KnownBad(test="*test_flash*", reason="Fails on driver 580", until="2999-03-01")
    for number in range(count):
        suite, hardware = SUITES[number % 4], ("gpu-a", "gpu-b")[number // 4 % 2]
        jobs = []
        for at in range(JOBS):
            speed = chance.gauss(100, 1) - 9 * (at == 1 and number > 0.6 * count)
            check = Check(better="higher", runs=8, level=100.0, margin=5.0, samples=(speed,))
            fails = chance.random() < 0.002 or (at == 3 and number % 8 == 0 and number > 0.9 * count)
            fields = {"status": "failed", "reason": "out-of-memory"} if fails else {"flaky": chance.random() < 0.001}
            fields |= {"metrics": {"speed": speed}, "checks": {"speed": check}} if at < 5 else {}
            fields |= {"suite": suite, "hardware": hardware}
            jobs.append(sampled(f"job-{at}", 30 + 9 * at, **fields) if at < 2 else job(f"job-{at}", **fields))
        source = SourceRecord(suite=suite, name="app", url="u", commit=chance.randbytes(20).hex(), origin="pin")
        started = START + number * 30 * DAY / count
        about = {"provenance": Provenance(sources=(source,)), "bad_hardware": (bad("n3", "5"),) * (number % 300 == 7)}
        finish(top / f"run-{number}", *jobs, started=started, ended=started + 9, quarantine=(known,), **about)


def measure(work):
    write_runs(work / "runs")
    shutil.move(work / f"runs/run-{RUNS - 1}", work / "last")
    publish([str(work / "runs")], str(work / "site"), None, print)
    began = time.perf_counter()
    publish([str(work / "last")], str(work / "site"), None, print)
    took = time.perf_counter() - began
    yield Row(f"Publish the month's run {RUNS:,}, with the index", f"{took:.1f} s", "", "", "10 s", took < 10)

    def opening(path):
        page = browser.new_page()
        page.goto(f"{url}/{path}")
        return page.evaluate("performance.getEntriesByType('navigation')[0].loadEventStart") / 1000

    with chromium() as browser, serving(work) as url:
        index, report = (min(opening(path) for _ in range(3)) for path in ("site/index.html", "last/report.html"))
    peer, ratio = f"one run's report {report:.2f} s", f"{index / report:.1f}x the time"
    yield Row(f"Open the index of {RUNS:,} runs", f"{index:.2f} s", peer, ratio, "0.5 s", index < 0.5)
