"""`invoke report` against npm's junit-report-merger and `junitparser merge`. We write five files; they write one."""

import json
import random
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tests.bench.timing import Row, timed, tool
from tests.support.needs import PROJECT

JRM = "junit-report-merger@9"
MESSAGES = ["AssertionError: {n} != 0", "RuntimeError: out of memory at 0x{n:x}", "KeyError: 'layer_{n}'"]


def write_files(folder, files, cases_each):
    """As pytest writes them. Of the cases, 2% fail with a traceback, 3% are skipped and 2% have output."""
    folder.mkdir(parents=True)
    rng = random.Random(0)
    for file in range(files):
        with (folder / f"{file:05}.xml").open("w") as out:
            out.write(
                f'<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" tests="{cases_each}">'
            )
            out.writelines(_case(rng, file, number) for number in range(cases_each))
            out.write("</testsuite></testsuites>")
    return folder


def _case(rng, file, number):
    start = f'<testcase classname="tests.ops.test_{file}.Test{number // 50}" name="test_op[{number}-float32]"'
    start += f' time="{rng.expovariate(5):.3f}"'
    draw = rng.random()
    if draw < 0.02:
        message = rng.choice(MESSAGES).format(n=rng.randrange(10**6))
        frames = "".join(f"  File &quot;ops/kernel_{depth}.py&quot;, line {number}, in run\n" for depth in range(6))
        return f'{start}><failure message="{message}">{frames}{message}</failure></testcase>'
    if draw < 0.05:
        return f'{start}><skipped message="needs two devices"/></testcase>'
    if draw < 0.07:
        return f"{start}><system-out>{'a line of captured output&#10;' * 8}</system-out></testcase>"
    return f"{start}/>"


def measure(work: Path) -> Iterator[Row]:
    subprocess.run(["npm", "install", "--silent", "--prefix", work / "npm", JRM], check=True)

    def ours(folder, cases, repeat=3):
        command = [tool("invoke"), "report", "--junit", folder, "--out", work / "merged"]
        timing = timed(command, status=1, repeat=repeat, cwd=PROJECT)
        totals = json.loads((work / "merged/report.json").read_text())["totals"]
        assert totals["passed"] + totals["failed"] + totals["skipped"] == cases, totals
        return timing

    def against_jrm(label, folder, timing, times, megabytes=None):
        peer = timed([work / "npm/node_modules/.bin/jrm", work / "jrm.xml", f"{folder}/*.xml"], repeat=1)
        ratio = peer.seconds / timing.seconds
        target = f"{times}x" + (f", under {megabytes} MB" if megabytes else "")
        met = ratio >= times and (not megabytes or timing.megabytes < megabytes)
        return Row(label, _shown(timing), f"junit-report-merger {_shown(peer)}", f"{ratio:.1f}x faster", target, met)

    usual = write_files(work / "usual", 200, 2000)
    base = ours(usual, 400_000)
    yield against_jrm("Merge 200 files, 400,000 cases", usual, base, 8, 150)

    tenth = write_files(work / "tenth", 20, 2000)  # junitparser is quadratic: all 200 files take it minutes
    timing = ours(tenth, 40_000)
    peer = timed([tool("junitparser"), "merge", *sorted(tenth.iterdir()), work / "junitparser.xml"], repeat=1)
    ratio = peer.seconds / timing.seconds
    label = "Merge 20 files, 40,000 cases"
    yield Row(label, _shown(timing), f"junitparser {_shown(peer)}", f"{ratio:.1f}x faster", "2x", ratio >= 2)

    for label, files, cases_each in [("one file, 400,000 cases", 1, 400_000), ("10,000 files of 3 cases", 10_000, 3)]:
        folder = write_files(work / f"{files}-files", files, cases_each)
        yield against_jrm(f"Merge {label}", folder, ours(folder, files * cases_each), 2)

    tenfold = work / "tenfold"
    for copy in range(10):
        shutil.copytree(usual, tenfold / str(copy))
    timing = ours(tenfold, 4_000_000, repeat=1)
    ratio = timing.seconds / base.seconds
    label = "Merge 2,000 files, 4,000,000 cases"
    yield Row(
        label, _shown(timing), f"a tenth of it {_shown(base)}", f"{ratio:.1f}x the time", "at most 12x", ratio <= 12
    )


def _shown(timing):
    return f"{timing.seconds:.2f} s, {timing.megabytes:.0f} MB"
