"""Readers that a suite brings, and jobs with several."""

import re

import msgspec
import pytest

from rigrun.errors import UserError
from rigrun.judge.readers import find_reader, with_checked_readers
from rigrun.judge.readers._apart import import_limit
from rigrun.load.loader import load_suite
from rigrun.load.suite import JobSpec

IMPORTS = "import sys\nfrom msgspec import Struct\nfrom rigrun.reader import *\n"
SPEED = f"""{IMPORTS}
from . import words

class Options(Struct):
    scale: float = 1

def read(output, options):
    return Reading(metrics={{words.NAME: options.scale * float(end_of(output.log).split()[-1])}})
"""


def returning(rig, name, expression):
    rig.write(f"suites/s/{name}.py", f"{IMPORTS}def read(output, options):\n    return {expression}\n")
    return f"./{name}.py"


def speed_reader(rig, folder):
    rig.write(f"{folder}/speed.py", SPEED)
    rig.write(f"{folder}/words.py", "NAME = 'speed'\n")


def test_a_path_counts_from_the_file_that_states_it(rig):
    speed_reader(rig, "common")
    base = {"plain": "speed.py", "scaled": {"name": "./speed.py"}, "listed": ["./speed.py"]}
    rig.write("common/base.yaml", {"jobs": {name: {"run": "echo 7", "reader": it} for name, it in base.items()}})
    rig.write("common/code.py", "def jobs(*_):\n    return {'coded': {'run': 'echo 8', 'reader': './speed.py'}}\n")
    rig.suite({"scaled": {"reader": {"scale": 2}}}, extends="../../common/base.yaml", code="../../common/code.py")
    outcome = rig.run()
    assert outcome.status == 0, outcome.output
    speeds = {name: job["metrics"]["speed"] for name, job in outcome.jobs.items()}
    assert speeds == {"plain": 7, "scaled": 14, "listed": 7, "coded": 8}


def test_readings_merge(rig):
    one = returning(rig, "one", "Reading(metrics={'a': 1}, cases=(Case('x'),))")
    wrong = returning(rig, "wrong", "Reading(problem=Problem(Reason.WRONG_ANSWER, 'it said no'))")
    failing = returning(rig, "failing", "Reading(cases=[Case('y', status='failed')])")
    write = """echo '{"b": 2}' >"$JOB_DIR/metrics.json" """
    readers = {"both": [one, "json"], "wrong": [one, "unittest", wrong], "clash": [one, one], "cases": [one, failing]}
    rig.suite({name: {"run": write, "reader": listed} for name, listed in readers.items()})
    outcome = rig.run()
    assert outcome.verdicts == {"both": "passed", "wrong": "wrong-answer", "clash": "no-results", "cases": "tests"}
    assert outcome.jobs["both"]["metrics"] == {"a": 1, "b": 2}
    assert outcome.jobs["clash"]["message"] == "more than one reader reports the metric a"
    assert outcome.jobs["cases"]["message"] == "1 of 2 tests did not pass"


def test_a_broken_reader_costs_only_its_job(rig):
    broken = {
        "raises": ("1 / 0", "raises.py:5: ZeroDivisionError"),
        "exits": ("sys.exit(0)", "exits.py:5: SystemExit"),
        "closes": ("(_ for _ in ()).throw(GeneratorExit)", "closes.py:5: GeneratorExit"),
        "vanishes": ("__import__('os')._exit(0)", "vanishes.py ended without a reading"),
        "crashes": ("__import__('os').kill(__import__('os').getpid(), 9)", "crashes.py ended without a reading"),
        "nothing": ("None", "returned NoneType, not a Reading"),
        "text": ("Reading(metrics={'a': '1'})", "must be real number"),
        "nan": ("Reading(metrics={'a': float('nan')})", "'a' is not a finite number"),
        "curve": ("Reading(curves={'a': [1]})", "unusable curves"),
        "status": ("Reading(cases=(Case('x', status='FAILED'),))", "unusable cases"),
        "empty": ("Reading(problem='')", "unusable problem"),
        "bytes": ("Reading(problem=Problem(Reason.NAN, '\\udc80'))", "unusable problem"),
        "excusable": ("Reading(problem=Problem(Reason.TESTS, 'bad'))", "as cases"),
        "missing": ("next(documents(output, 'a.json', dict))", "no file under $JOB_DIR matches 'a.json'"),
    }
    jobs = {name: {"run": "true", "reader": returning(rig, name, code)} for name, (code, _) in broken.items()}
    rig.suite(jobs | {"sound": {"run": "true", "reader": returning(rig, "sound", "print(1) or Reading()")}})
    outcome = rig.run()
    assert outcome.verdicts == dict.fromkeys(broken, "no-results") | {"nan": "nan", "sound": "passed"}
    for name, (_, cause) in broken.items():
        assert cause in outcome.jobs[name]["message"]


@pytest.mark.parametrize(
    ("code", "reader", "cause"),
    [
        ("", "./other.py", "other.py is not a Python file"),
        ("", "mine", "such as ./my_log.py"),
        ("def read(:", "./mine.py", "SyntaxError"),
        ("def read(output): pass", "./mine.py", "has no function read(output, options)"),
        ("def read(a, b): pass", ["json", {"name": "./mine.py", "x": 1}], "has no option 'x'"),
        ("def read(a, b): pass\nclass Options: pass", "./mine.py", "must be a subclass of msgspec.Struct"),
        ("", ["json", {"x": 1}], "needs a 'name'"),
    ],
)
def test_mistakes_are_named(rig, code, reader, cause):
    rig.write("suites/s/mine.py", code)
    rig.suite({"a": {"run": "true", "reader": reader}})
    with pytest.raises(UserError, match=re.escape(cause)):
        with_checked_readers(load_suite("s", rig.path / "suites/s/suite.yaml"))


def test_a_mistake_is_refused_before_any_work(rig):
    rig.suite({"a": {"run": "true", "reader": "mine"}})
    outcome = rig.run()
    assert outcome.status != 0
    assert "there is no reader 'mine'" in outcome.output
    assert not outcome.folder.exists()


def test_a_reader_s_complaint_shows_no_secret(rig):
    reader = returning(rig, "tells", f"int(open('{rig.write('netrc', 'a-long-secret')}').read())")
    rig.suite({"j": {"run": "true", "secrets": "TOKEN", "reader": reader}})
    assert rig.run(env={"TOKEN": "a-long-secret"}).jobs["j"]["message"].endswith("'***'")


def test_a_resumed_run_keeps_no_pass_of_an_edited_reader(rig):
    speed_reader(rig, "readers")
    run = 'echo >>"$SCRATCH/runs"; echo 7'
    rig.suite({"a": {"run": run, "reader": "../../readers/speed.py", "metrics": {"speed": {"min": 1}}}})
    folder = rig.run().folder
    assert rig.run("--resume", folder).verdicts == {"a": "passed"}
    assert (rig.scratch / "runs").read_text() == "\n"
    rig.write("readers/words.py", "NAME = 'velocity'\n")
    assert rig.run("--resume", folder).verdicts == {"a": "no-results"}


@pytest.mark.parametrize("reader", [b'"maxtext"', b'{"name": "maxtext"}'])
def test_the_jobs_of_earlier_journals_decode(reader):
    spec = msgspec.json.decode(b'{"run": "true", "reader": %s}' % reader, type=JobSpec)
    assert spec.readers == ({"name": "maxtext"},)


def test_a_reader_that_hangs_holds_up_no_other_job(rig):
    pause = "__import__('time').sleep"
    mark = f"__import__('pathlib').Path('{rig.scratch}'"
    waits = (
        f"{mark}, 'reading').touch() or [*iter(lambda: {pause}(.02) or {mark}, 'go').exists(), True)] * 0 or Reading()"
    )
    jobs = {
        "hangs": {"run": "true", "reader": returning(rig, "hangs", f"{pause}(300)"), "reader_timeout": "1s"},
        "waits": {"run": "true", "reader": returning(rig, "waits", waits), "reader_timeout": "60s"},
        "first": {"run": 'until [ -e "$SCRATCH/reading" ]; do sleep .02; done'},
        "second": {"run": 'touch "$SCRATCH/go"', "needs": "first"},
    }
    rig.suite(jobs)
    outcome = rig.run("--jobs", "3")
    assert outcome.verdicts == dict.fromkeys(jobs, "passed") | {"hangs": "reader"}
    assert outcome.jobs["hangs"]["status"] == "errored"
    assert "hangs.py gave no answer within 1 s" in outcome.output


def test_a_reader_gets_no_secret_keeps_none_and_must_find_the_tests_that_it_looks_for(rig):
    found = f"open('{rig.write('netrc', 'a-long-secret')}').read() + __import__('os').environ.get('TOKEN', ' unset')"
    leaks = returning(rig, "leaks", f"Reading(cases=[Case('t', status='failed', message={found})])")
    jobs = {
        "leaks": {"secrets": "TOKEN", "reader": leaks},
        "none": {"reader": returning(rig, "no", "Reading(cases=[])")},
    }
    rig.suite({name: job | {"run": "true"} for name, job in jobs.items()})
    outcome = rig.run(env={"TOKEN": "a-long-secret"})
    assert outcome.verdicts == {"leaks": "tests", "none": "no-results"}
    assert "*** unset" in (outcome.folder / "junit.xml").read_text()
    assert not [file for file in outcome.folder.rglob("*") if file.is_file() and b"long-secret" in file.read_bytes()]


def test_an_import_that_hangs_is_refused(tmp_path):
    (tmp_path / "slow.py").write_text("while True: pass")
    with pytest.raises(UserError, match="not imported within"), import_limit(0.1):
        find_reader(str(tmp_path / "slow.py"), {})
