"""What the engine itself costs: many trivial jobs, a warm run, listing, and masking."""

import shutil
import subprocess
from pathlib import Path

from tests.bench.timing import Row, timed, tool
from tests.support.needs import PROJECT
from tests.support.repos import commit
from tests.support.rig import Rig

REFRAME = "reframe-hpc==4.10.4"


def measure(work):
    rig = Rig(work / "rig")
    yield from _many_jobs(rig, work)
    yield from _start_up(Rig(work / "small"), work)
    yield _masking(Rig(work / "masking"))


def _session(rig, *arguments, repeat=3):
    return timed([tool("nox"), *arguments], cwd=rig.path, env=rig.env, repeat=repeat)


def _trivial_jobs(rig, count, command="true", repeat=3):
    rig.suite({"t": {"run": command, "matrix": {"N": list(range(count))}}})
    return _session(rig, "-s", "s", "--", "--jobs", "2", repeat=repeat)


def _many_jobs(rig, work):
    ours, peer = _trivial_jobs(rig, 1000), _reframe(work / "reframe")
    ratio = peer.seconds / ours.seconds
    against = f"ReFrame {peer.seconds:.1f} s"
    yield Row("1,000 jobs of `true`", f"{ours.seconds:.2f} s", against, f"{ratio:.1f}x faster", "2.5x", ratio >= 2.5)
    talking = _trivial_jobs(rig, 1000, 'echo "$N"')
    ratio = peer.seconds / talking.seconds
    yield Row("1,000 jobs that print", f"{talking.seconds:.2f} s", against, f"{ratio:.1f}x faster", "2x", ratio >= 2)
    many = _trivial_jobs(rig, 10_000, repeat=1)
    ratio = many.seconds / ours.seconds
    yield Row(
        "10,000 jobs of `true`",
        f"{many.seconds:.1f} s, {many.megabytes:.0f} MB",
        "1,000 jobs",
        f"{ratio:.1f}x the time",
        "12x, 300 MB",
        ratio <= 12 and many.megabytes < 300,
    )


def _masking(rig):
    line = "[2027-01-02 10:00:00] iteration {0}/ 1000000 | lm loss: {1:.6f} | throughput per GPU (TFLOP/s/GPU): 512.3\n"
    with (rig.scratch / "log").open("w") as log:
        log.writelines(line.format(step, 10 / step) for step in range(1, 1_000_000))
        log.truncate(100_000_000)
    rig.env["HF_TOKEN"] = "hf_QmZr7LwXk2PaTn9cVbE4yHsJd6UfGoR1iA"
    seconds = []
    for secrets in ([], ["HF_TOKEN"]):
        rig.suite({"j": {"run": 'echo "token ${HF_TOKEN-}"; cat "$SCRATCH/log"', "secrets": secrets}})
        seconds.append(_session(rig, "-s", "s", repeat=7).seconds)
    ratio, times = seconds[1] / seconds[0], (f"{seconds[1]:.2f} s", f"without {seconds[0]:.2f} s")
    return Row("A log of 100 MB with a secret", *times, f"{ratio:.2f}x the time", "1.5x", ratio <= 1.5)


def install_reframe(folder):
    subprocess.run([tool("uv"), "venv", "--quiet", folder / "venv"], check=True)
    install = [tool("uv"), "pip", "install", "--quiet", "--compile-bytecode", "--python", folder / "venv", REFRAME]
    subprocess.run(install, check=True)
    return folder / "venv/bin/reframe"


def _reframe(folder):
    here = Path(__file__).parent
    command = [install_reframe(folder), "-C", here / "reframe_settings.py", "-c", here / "reframe_checks.py", "-r"]
    reports = ["--report-file", "report.json", "--report-junit", "junit.xml"]
    timing = timed([*command, *reports], cwd=folder, env={"HOME": str(folder), "PATH": "/usr/bin:/bin"}, repeat=1)
    assert (folder / "junit.xml").read_text().count("<testcase") == 1000
    return timing


def _start_up(rig, work):
    rig.write("empty.py", "import nox\n\n\n@nox.session(python=False)\ndef empty(session):\n    pass\n")
    rig.write("suites/s/requirements.txt", "six==1.17.0\n")
    source = {"url": str(work / "app"), "commit": commit(work / "app", {"app.py": "import six\n"})}
    job = {"source": "app", "run": "python app.py"}
    rig.suite({"one": job}, sources={"app": source}, python={"requirements": "requirements.txt"})
    shutil.copytree(PROJECT / "suites", rig.path / "suites", dirs_exist_ok=True)
    _session(rig, "-s", "s", repeat=1)
    empty = _session(rig, "-f", "empty.py", repeat=15).seconds
    for name, arguments, limit in (("A warm job with a source and a venv", ["-s", "s"], 3), ("`nox -l`", ["-l"], 2)):
        seconds = _session(rig, *arguments, repeat=15).seconds
        against = f"an empty session {empty:.2f} s"
        yield Row(
            name, f"{seconds:.2f} s", against, f"{seconds / empty:.1f}x the time", f"{limit}x", seconds <= limit * empty
        )
