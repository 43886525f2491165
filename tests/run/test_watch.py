import json
import os

from tests.support.devices import note, noted, release, until


def standing(rig, *options):
    run = json.loads(rig.invoke("status", "--json", *options).stdout)
    return run["state"], [job["status"] for job in run["jobs"]]


def test_status_and_logs_of_the_newest_run_while_it_lives(rig):
    retried = f"""
        mkdir "$SCRATCH/tried" 2>&- || {{ echo again; exit; }}
        echo early; {note("began")}; {until("go")}; echo late; false
    """
    rig.suite(
        {
            "a": {"run": "seq 100000"},
            "b": {"needs": "a", "run": retried, "retries": 1},
            "c": {"needs": "b", "run": "true"},
        }
    )
    started = rig.spawn("nox", "-s", "s")
    noted(rig, "began")
    assert standing(rig) == ("running", ["passed", "running", "pending"])
    follower = rig.spawn("invoke", "logs", "--job", "b", "--follow")
    assert follower.process.stdout.readline() == "early\n"
    release(rig)
    assert follower.wait().stdout == "late\n\n==> s/b (attempt 2) <==\nagain\n"
    assert started.wait().status == 0
    assert "finished: 3 passed" in rig.invoke("status").stdout
    head = rig.spawn("invoke", "logs").process
    head.stdout.close()
    assert (head.stderr.read(), head.wait()) == ("", 0)


def test_a_killed_run_is_called_that_and_following_it_ends(rig):
    rig.suite({"j": {"run": f"{note('script', '$PPID')}; sleep 300"}})
    started = rig.start()
    (script,) = noted(rig, "script")
    started.process.kill()
    assert standing(rig, "--run", started.folder) == ("killed", ["running"])
    os.kill(int(script), 9)
    assert standing(rig, "--run", started.folder) == ("killed", ["lost"])
    assert rig.spawn("invoke", "logs", "--run", started.folder, "--follow").wait(30).status == 0
