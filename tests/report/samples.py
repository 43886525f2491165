"""Made-up runs, with something for every part of the report."""

import math

from msgspec.structs import replace

from rigrun.judge.junit import Case, write_cases
from rigrun.report import write_run_report
from rigrun.results import BadHardware, Check, HostRecord, JobResult, Provenance, Run, SourceRecord, Usage

START = 1_790_000_000.0


def job(name="job", status="passed", suite="s", **fields):
    return JobResult(suite=suite, name=name, status=status, **{"hardware": "h", **fields})


def bad(host, device=None, cluster="lab", why="it has errors"):
    exclude = f"{host}:{device}" if device else host
    return BadHardware(cluster=cluster, host=host, device=device, why=why, exclude=exclude)


def sampled(name, percent, *, throttled=False, **fields):
    """Ten minutes on one device, whose tool tells no power, and missed one sample."""
    samples = [(10 * at, percent * (at % 9 > 0), min(at, 12) * 2.0, None, 40 + at * percent / 120) for at in range(60)]
    samples[30] = (300, None, None, None, None)
    times = {"started": START, "seconds": 600, "device_seconds": 600, "sampled_seconds": 600}
    usage = Usage(utilization=percent, throttled=throttled, samples=samples)
    return job(name, usage=usage, used_seconds=6 * percent, **times, **fields)


def junit(folder, name="results.xml", *, passed=0, failed=0, skipped=0, message="boom", output=""):
    """Writes a job's JUnit file, and returns what `JobResult.junit` holds for it."""
    path = folder / "jobs/s/job/1/files" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    cases = [Case(f"test_add[{n}]", "ops", seconds=n % 7 / 3) for n in range(passed)]
    cases += [Case(f"test_conv[{n}]", "ops", "failed", message.format(n=n), output, 0.4) for n in range(failed)]
    cases += [Case(f"test_fft[{n}]", "ops", "skipped") for n in range(skipped)]
    write_cases(path, "unit", cases)
    return (str(path.relative_to(folder)),)


def finish(folder, *jobs, **fields):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "journal.jsonl").touch()
    suites = tuple(dict.fromkeys(job.suite for job in jobs))
    run = Run(**{"id": folder.name, "suites": suites, "rehearsal": False, "started": START, **fields})
    return write_run_report(folder, run, jobs)


def nightly(folder):
    def train(number, name, hardware, speed, steps=40, **fields):
        loss = [(step, 2.2 + number / 4 + 8 * math.exp(-step / (7 + 2 * number))) for step in range(1, steps + 1)]
        metrics = {"tokens_per_s": speed, "tflops": round(speed / 27, 1), "loss": round(loss[-1][1], 3), "steps": steps}
        times = {"started": START + 240 + number // 2 * 620, "seconds": steps * 14 + number * 9}
        return job(name, suite="training", hardware=hardware, metrics=metrics, curves={"loss": loss}, **times, **fields)

    out_of_memory = {
        "status": "failed",
        "reason": "out-of-memory",
        "message": "Ran out of device memory at step 12.",
        "lines": ("step 11/40 | loss 7.01 | mem 187.2 GiB", "torch.OutOfMemoryError: Tried to allocate 7.00 GiB"),
        "log": "jobs/training/train[large,BF16]/1/log",
        "rerun": "nox -s training -- --only 'train[large,BF16]'",
    }
    message = "RuntimeError: no kernel for conv2d with {n} groups"
    trace = '  File "ops/conv.py", line 88, in forward\n' + message.format(n=0)
    broken = junit(folder, "a.xml", passed=1180, failed=37, skipped=12, message=message, output=trace)
    working = junit(folder, "b.xml", passed=1217, skipped=12)
    source = SourceRecord(suite="training", name="app", url="https://example.org/app", commit="5e" * 20, origin="pin")
    host = HostRecord(cluster="lab", host="node-1", system="Linux", hardware="gpu-a", devices=("0", "1"))
    return finish(
        folder,
        job("build", suite="training", hardware="gpu-a", started=START, seconds=235),
        train(0, "train[small,BF16]", "gpu-a", 14312.0),
        train(1, "train[small,FP8]", "gpu-b", 19870.0),
        train(2, "train[large,BF16]", "gpu-a", 3105.0, steps=11, **out_of_memory),
        train(3, "train[large,FP8]", "gpu-b", 4480.0, flaky=True, attempts=2),
        job(
            "unit[a]", "failed", "operators", hardware="gpu-a", reason="tests", junit=broken, started=START, seconds=700
        ),
        job("unit[b]", "passed", "operators", hardware="gpu-b", junit=working, started=START + 20, seconds=520),
        ended=START + 1460,
        provenance=Provenance(sources=(source,), hosts=(host,), packages={"training/venv": {"torch": "2.9.0"}}),
    )


def bad_night(folder):
    """A job out of memory at its second attempt, a regression, a blocked job, and 15 causes among the tests."""
    log = [f"step {step} | loss 7.01" for step in range(3000)]
    log[1500] = "torch.OutOfMemoryError: Tried to allocate 7.00 GiB"
    texts = {"large/1": "the node was lost", "large/2": "\n".join(log), "unit/1": "__ test_t[1] __\nFAILED test_t[1]"}
    for attempt, text in texts.items():
        (folder / "jobs/s" / attempt).mkdir(parents=True)
        (folder / "jobs/s" / attempt / "log").write_text(f"\x1b[31m{text}\x1b[0m")
    stack = "Traceback (most recent call last):\n" + '  File "ops/conv.py", line 88, in forward\n    go()\n' * 40
    cases = [Case(f"test_add[{n}]", "ops") for n in range(60)]
    for n in range(5):
        text = f"{stack}AssertionError: {n} is not close to 9\n\nGreatest difference at row {n}\nTo run it again, do so"
        cases.append(Case(f"test_conv[{n}]", "ops", "failed", stack[:200], text))
    cases += [Case(f"test_{w}[{n}]", "ops", "failed", f"assert {w * 5} > 1") for w in "ghijklmnopqrst" for n in (1, 2)]
    write_cases(folder / "jobs/unit.xml", "unit", cases)
    marks = {f"ops.{case.name}": "new" if "_t[" in case.name else "known" for case in cases[60:]}
    past = {"past": (99.0, 101.0), "past_runs": ((START - 172_800, "app 0123456789"), (START - 86_400, "app abcdef"))}
    slow = Check(better="higher", runs=8, level=100.0, margin=3.0, samples=(80.0, 81.0), regressed=True, **past)
    loss = [(step, 2 + 8 / step) for step in range(1, 41)]
    jobs = [
        job("unit", "failed", reason="tests", junit=("jobs/unit.xml",), log="jobs/s/unit/1/log", rerun="nox -s unit"),
        job("large", "failed", reason="out-of-memory", message="Ran out of device memory.", lines=(log[1500],)),
        job("bench", "failed", reason="regression", message="speed is 80", checks={"speed": slow}, mark="known"),
        job("deploy", "errored", reason="blocked", message="it needs large"),
        *(job(f"train-{n}", curves={"loss": [(x, y + n / 1000) for x, y in loss]}) for n in range(11)),
    ]
    jobs[1] = replace(jobs[1], log="jobs/s/large/2/log", attempts=2, mark="new")

    def record(run, jobs):
        return run, [replace(jobs[0], failed_tests=marks), *jobs[1:]]

    return write_run_report(folder, Run(id="night", suites=("s",), rehearsal=False, started=START), jobs, record)
