import os
import subprocess
import sys

from tests.support.devices import note, noted, until
from tests.support.rig import is_running

FOREVER = "sleep 300"
# Each child has noted its pid by the time this ends.
CHILDREN = f"""
    child='echo $$ >>"$0"; exec {FOREVER}'
    setsid bash -c "$child" "$JOB_DIR/pids" >/dev/null 2>&1 &
    (env -i setsid bash -c "$child" "$JOB_DIR/pids" &)
    bash -c "trap '' TERM; $child" "$JOB_DIR/pids" &
    until [[ $(cat "$JOB_DIR/pids" 2>/dev/null | wc -l) == 3 ]]; do sleep 0.02; done
"""


def test_every_ending_takes_the_children_along_and_cleans_up(rig):
    endings = {
        "passed": {"run": "true"},
        "exit": {"run": "false | cat; true"},
        "timeout": {"run": "while echo busy; do sleep 0.2; done", "timeout": "4s"},
        "silence": {"run": FOREVER, "silence": "4s"},
    }
    cleanup = 'touch "$JOB_DIR/cleaned"'
    rig.suite({name: {**job, "run": CHILDREN + job["run"], "cleanup": cleanup} for name, job in endings.items()})
    run = rig.run("--jobs", 4)
    assert run.verdicts == {name: name for name in endings}
    for name in endings:
        pids = (run.files(name) / "pids").read_text().split()
        assert [is_running(pid) for pid in pids] == [False] * 3, name
        assert (run.files(name) / "cleaned").exists(), name


def test_what_shell_scripts_get_up_to(rig):
    rig.suite(
        {
            "group": {"run": "kill 0", "cleanup": "echo cleaned"},
            "stderr": {"run": "echo one; echo two >/dev/stderr; echo three | tee /dev/stderr >/dev/null"},
            "stdin": {"run": "cat; printf 'no newline'"},
            "latin": {"run": r"printf '\xe9'; sleep 0.6; printf 't\xe9'"},
            "quick": {"run": f"setsid {FOREVER} & {note('pid', '$!')}"},
            "killed": {"run": "kill -KILL $$"},
            "closed": {"run": f"exec >&- 2>&-; {FOREVER}", "timeout": "1s"},
            "polite": {"run": f"trap 'exit 0' TERM; {FOREVER} & wait", "timeout": "1s"},
            "talks": {"run": "for _ in {1..20}; do printf .; sleep 0.2; done", "silence": "3s"},
            "dirty": {"run": "true", "cleanup": "false"},
            "both": {"run": "exit 7", "cleanup": "false"},
        }
    )
    run = rig.run("--jobs", 5, env={"LC_ALL": "C.UTF-8"})
    assert run.verdicts == {
        **dict.fromkeys(["stderr", "stdin", "latin", "quick", "talks"], "passed"),
        **dict.fromkeys(["group", "killed", "both"], "exit"),
        **dict.fromkeys(["closed", "polite"], "timeout"),
        "dirty": "cleanup",
    }
    assert run.log("stderr") == "one\ntwo\nthree\n"
    assert run.log("stdin") == "no newline"
    assert run.files("latin").with_name("log").read_bytes() == b"\xe9t\xe9"
    assert "cleaned" in run.log("group")
    assert "SIGKILL" in run.jobs["killed"]["message"]
    assert "7" in run.jobs["both"]["message"]
    assert not is_running(*noted(rig, "pid"))


def test_retries_start_afresh_and_keep_every_log(rig):
    fresh = 'test ! -e left -a ! -e "$JOB_DIR/left"; touch left "$JOB_DIR/left"'
    second = f'{fresh}; {note("tries")}; wc -l <"$SCRATCH/tries"; (($(wc -l <"$SCRATCH/tries") == 2))'
    rig.suite({"flaky": {"run": second, "retries": 3}, "broken": {"run": "false", "retries": 2}})
    run = rig.run()
    assert [(job["status"], job["attempts"], job["flaky"]) for job in run.jobs.values()] == [
        ("passed", 2, True),
        ("failed", 3, False),
    ]
    assert [log.read_text() for log in sorted(run.files("flaky").parents[1].glob("*/log"))] == ["1\n", "2\n"]
    assert run.report["totals"] == {"passed": 1, "failed": 1, "errored": 0, "skipped": 0, "flaky": 1}


def test_services(rig):
    def job(service, ready, run="echo ran", **keys):
        return {"service": {"run": service, "ready": ready, **keys}, "run": run, "timeout": "60s"}

    serve = (
        f"echo one; echo two >/dev/stderr; {note('server')}; exec {sys.executable} -m http.server -b 127.0.0.1 $PORT"
    )
    connect = ": </dev/tcp/127.0.0.1/$PORT"
    rig.suite(
        {
            "serves": job(serve, connect, f"{connect}; trap -p INT") | {"ports": "PORT"},
            "slow": job(f"sleep 4; touch up; {FOREVER}", "test -e up") | {"silence": "3s"},
            "fails": job(FOREVER, "true", "exit 3"),
            "dies": job("echo no such model; false", "false"),
            "late": job(FOREVER, FOREVER, timeout="1s"),
            "leaves": job(until("began"), "true", f"{note('began')}; {FOREVER}"),
        }
    )
    run = rig.run("--jobs", 5)
    gave_up = dict.fromkeys(["dies", "late", "leaves"], "service")
    assert run.verdicts == {"serves": "passed", "slow": "passed", "fails": "exit", **gave_up}
    assert "SIGINT" not in run.log("serves"), "the job must not start with SIGINT ignored"
    assert run.files("serves").with_name("service.log").read_text().startswith("one\ntwo\n")
    assert "no such model" in run.jobs["dies"]["lines"]
    assert "ran" not in run.log("dies") + run.log("late")
    assert not is_running(*noted(rig, "server"))


def test_a_service_leaves_the_jobs_variables_alone(rig):
    job = {"run": "echo $run $service $ready", "service": {"run": FOREVER, "ready": "true"}}
    rig.suite({"j": job}, env={"run": 1, "service": 2, "ready": 3})
    assert rig.run().log("j").endswith("1 2 3\n")


def test_a_killed_script_is_lost_and_leaves_nothing(rig):
    rig.suite({"j": {"run": f"{CHILDREN} {note('script', '$PPID')}; {FOREVER}"}})
    started = rig.start()
    os.kill(int(*noted(rig, "script")), 9)
    run = started.wait()
    assert (run.status, run.verdicts) == (1, {"j": "lost"})
    assert not any(map(is_running, (run.files("j") / "pids").read_text().split()))


def test_a_script_runs_again_by_hand_and_leaves_the_record_alone(rig):
    rig.suite({"j": {"env": {"WORD": "it's"}, "run": f'echo "$WORD"; {note("runs")}; exit 5'}})
    run = rig.run()
    folder = run.files("j").parent
    before = (folder / "status").read_text()
    env = rig.env | {"TMPDIR": str(rig.scratch)}
    again = subprocess.run([folder / "job.sh"], env=env, capture_output=True, text=True, timeout=30, check=False)
    assert (again.returncode, again.stdout) == (5, "it's\n")
    assert f"{rig.scratch}/tmp" in again.stderr
    assert len(noted(rig, "runs")) == 2
    assert (run.log("j"), (folder / "status").read_text()) == ("it's\n", before)
