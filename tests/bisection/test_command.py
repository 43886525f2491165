import json
import os
import signal
import subprocess

import pytest

from tests.support.clusters import SLURM_OVER_SSH
from tests.support.repos import commit, git
from tests.support.rig import is_running, wait_for

BUILD = '. ./state; echo "$N" >>"$SCRATCH/built"; test "$BUILDS" = yes'
# A probe whose number is in `hold` waits for `go`.
TEST = """
. ./state
echo "$N" >>"$SCRATCH/ran"
if [[ $(wc -l <"$SCRATCH/ran") == "$(cat "$SCRATCH/hold")" ]]; then
  echo $$ >"$SCRATCH/pid"
  until [[ -e $SCRATCH/go ]]; do sleep 0.05; done
fi
RANDOM=$(wc -l <"$SCRATCH/ran")
speed=$((SPEED + RANDOM % 41 - 20))
[[ -e $SCRATCH/lucky-$N ]] && rm "$SCRATCH/lucky-$N" && speed=1000
echo "{\\"speed\\": $speed, \\"memory\\": 5}" >"$JOB_DIR/metrics.json"
[[ ! -e broken ]]
"""


def history(rig, count=200, *, breaks=None, slows=None, unbuildable=(), side=range(0), **top):
    """Commits 1 to `count`, by number. Those in `side` fork 10 commits earlier, and the next one merges them."""
    stream, broken = [], set()
    for n in range(1, count + 1):
        parents = [n - 1][: n - 1]
        if side and n in (side.start, side.stop):
            parents = [n - 11] if n == side.start else [side.start - 1, n - 1]
        if n == breaks or broken.intersection(parents):
            broken.add(n)
        state = f"N={n} BUILDS={'no' if n in unbuildable else 'yes'} SPEED={850 if slows and n >= slows else 1000}"
        stream += [f"commit refs/heads/main\nmark :{n}\ncommitter t <t@localhost> {1700000000 + n} +0000"]
        stream += [f"data <<END\nChange {n}\nEND"]
        stream += [f"{word} :{parent}" for word, parent in zip(("from", "merge"), parents, strict=False)]
        for name in ["state", *["broken"] * (n in broken)]:
            stream += [f"M 644 inline {name}\ndata <<END\n{state}\nEND"]
    app, marks = rig.path / "app", rig.path / "marks"
    git(rig.path, "init", "--quiet", "--initial-branch=main", app)
    feed = "\n".join(stream) + "\n"
    subprocess.run(
        ["git", "-C", app, "fast-import", "--quiet", f"--export-marks={marks}"], input=feed.encode(), check=True
    )
    suite(rig, **top)
    return {int(mark[1:]): name for mark, name in map(str.split, marks.read_text().splitlines())}


def suite(rig, sources=None, prepare=None, **test):
    metrics = {"memory": {"better": "lower"}, "speed": {"better": "higher"}}
    app = {"url": str(rig.path / "app"), "branch": "main"} | ({"prepare": prepare} if prepare else {})
    jobs = {
        "build": {"source": "app", "run": BUILD, "cache": True},
        "test": {"from": "build", "run": TEST, "reader": "json", "metrics": metrics} | test,
    }
    rig.suite(jobs, sources={"app": app, **(sources or {})})


def start(rig, good, bad="main", *options, env=None, only="test", source="app"):
    words = ["--suite", "s", "--only", only, "--source", source, "--good", good, "--bad", bad]
    return rig.spawn("invoke", "bisect", *words, *options, env=env)


def answer(started, status=0):
    done = started.wait(60)
    assert done.status == status, done.output
    return json.loads(done.stdout)


def refusal(started):
    done = started.wait(60)
    assert (done.status, "Traceback" in done.output) == (2, False), done.output
    return done.stderr


def noted(rig, name="ran"):
    file = rig.scratch / name
    return [int(line) for line in file.read_text().split()] if file.exists() else []


def held(rig, probe, *arguments):
    """Starts a bisection, and gives it with the pid of that probe's job, which waits."""
    (rig.scratch / "hold").write_text(str(probe))
    started = start(rig, *arguments)
    return started, wait_for(lambda: noted(rig, "pid"))[0]


def test_finds_a_failure_on_a_merged_branch_round_commits_that_do_not_build(rig):
    commits = history(rig, breaks=137, unbuildable=range(85, 115), side=range(130, 150))
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(rig.path / "summary")}
    done = start(rig, commits[1], env=github).wait()
    _, *probes, found, run = done.output.splitlines()
    assert (done.status, found) == (0, f"First bad commit: {commits[137]} Change 137")
    report = json.loads((rig.path / run.removeprefix("Its run: ") / "report.json").read_text())
    assert report["provenance"]["sources"][0]["commit"] == commits[137]
    assert noted(rig)[:2] == [1, 200]
    assert len(probes) == len(noted(rig, "built")) <= 13
    assert any("unbuildable  build: it exited" in line for line in probes)
    assert not (rig.path / "summary").exists()
    assert not list(rig.cache.rglob("*.sqlite*"))

    ran = noted(rig)
    assert answer(start(rig, commits[1], "main", "--json"))["commit"] == commits[137]
    assert noted(rig) == ran


def test_finds_a_slowdown_by_itself_despite_noise_and_one_lucky_run(rig):
    commits = history(rig, slows=100)
    (rig.scratch / "lucky-100").touch()
    found = answer(start(rig, commits[1], "main", "--json"))
    assert (found["commit"], found["subject"]) == (commits[100], "Change 100")
    assert found["levels"]["metric"] == "speed"
    assert noted(rig).count(100) >= 3
    assert sorted(noted(rig, "built")) == sorted(set(noted(rig)))


def test_a_step_within_the_noise_is_not_passed_off_as_certain(rig):
    unsteady = """
. ./state
echo "$N" >>"$SCRATCH/ran"
speeds=(1000 1000 601 501 399 499 0 0)
turn=$(grep -cx "$N" "$SCRATCH/ran")
printf '{"speed": %s, "memory": 5}' "${speeds[2 * N - 2 + turn % 2]}" >"$JOB_DIR/metrics.json"
"""
    commits = history(rig, 4, run=unsteady)
    found = answer(start(rig, commits[1], "main", "--json"), status=1)
    assert (found["commit"], found["clear"]) == (commits[3], False)


def test_refuses_ends_that_differ_by_noise_alone(rig):
    commits = history(rig, 2)
    assert "not worse beyond noise" in refusal(start(rig, commits[1], "main", "--metric", "speed"))
    assert "Did you mean 'speed'?" in refusal(start(rig, commits[1], "main", "--metric", "sped"))


def test_names_the_range_when_commits_beside_the_culprit_cannot_be_judged(rig):
    commits = history(rig, 6, breaks=4, unbuildable=[4], prepare='. ./state; test "$N" != 3')
    found = answer(start(rig, commits[2], commits[5], "--json"), status=1)
    assert found["commit"] is None
    assert [one["subject"] for one in found["candidates"]] == ["Change 5", "Change 4", "Change 3"]
    outcomes = [probe["outcome"] for probe in found["probes"]]
    assert sorted(outcomes) == ["failed", "passed", "unbuildable", "untried", "untried"]


def test_ends_are_checked_again_after_a_refusal(rig):
    commits = history(rig, 2, breaks=2, run=TEST + 'test -e "$SCRATCH/data"')
    assert "the job fails at the good end" in refusal(start(rig, commits[1]))
    (rig.scratch / "data").touch()
    assert answer(start(rig, commits[1], "main", "--json"))["commit"] == commits[2]


def test_a_cluster_that_keeps_failing_stops_it_and_loses_nothing(rig):
    denied = 'if [[ $N != @(1|20) && ! -e $SCRATCH/go ]]; then echo "GatedRepoError: 401 Client Error"; exit 1; fi'
    commits = history(rig, 20, breaks=11, run=f". ./state; {denied}{TEST}")
    assert "5 probes in a row could not be tried" in refusal(start(rig, commits[1]))
    (rig.scratch / "go").touch()
    assert answer(start(rig, commits[1], "main", "--json"))["commit"] == commits[11]
    assert noted(rig).count(1) == 1


def test_a_good_end_on_another_branch_does_not_vouch_for_the_fork(rig):
    commits = history(rig, 3, breaks=2)
    git(rig.path / "app", "checkout", "--quiet", "--force", "-b", "fixed", commits[2])
    commit(rig.path / "app", {"broken": None})
    assert f"their fork {commits[2][:12]} is not good" in refusal(start(rig, "fixed"))


def test_mistakes_are_named_before_any_probe(rig):
    commits = history(rig, 2, sources={"other": {"url": str(rig.path / "app"), "branch": "main"}})
    assert "Are they swapped?" in refusal(start(rig, "main", commits[1]))
    assert "has no commit 'nowhere'" in refusal(start(rig, "nowhere"))
    assert "needs one job" in refusal(start(rig, commits[1], only="*"))
    assert "uses the source 'other'" in refusal(start(rig, commits[1], source="other"))
    assert "a new or an empty folder" in refusal(start(rig, commits[1], "main", "--out", "suites"))
    assert not noted(rig, "built")


@pytest.mark.parametrize("runner_too", [False, True])
def test_resumes_after_sigkill_and_adopts_the_probe_that_still_runs(rig, runner_too):
    commit(rig.path / "data", {"version": "1"})
    data = {"data": {"url": str(rig.path / "data"), "branch": "main"}}
    commits = history(rig, 5, breaks=3, sources=data, uses=["data"], run=TEST + 'grep 1 "$SOURCE_DATA/version"')
    options = (commits[1], "main", "--json", "--out", "out")
    first, _ = held(rig, 3, *options)
    assert "is still going" in refusal(start(rig, *options))
    first.process.kill()
    first.wait(10)
    if runner_too:
        [journal] = rig.path.glob("out/03-*/journal.jsonl")
        os.kill(json.loads(journal.read_text().partition("\n")[0])["runner"][1], signal.SIGKILL)
    commit(rig.path / "data", {"version": "2"})
    git(rig.path / "app", "update-ref", "refs/heads/main", commits[2])
    second = start(rig, *options)
    assert "Bisecting 4 commits" in second.process.stderr.readline()
    if runner_too:
        wait_for(lambda: "adopted" in journal.parent.with_suffix(".log").read_text())
    (rig.scratch / "go").touch()
    assert answer(second)["commit"] == commits[3]
    assert noted(rig) == [1, 5, 3, 2]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_job_and_is_no_evidence(rig, ending):
    commits = history(rig, 3, breaks=3)
    first, job = held(rig, 3, commits[1], "main", "--json")
    first.process.send_signal(ending)
    done = first.wait(10)
    assert (done.status, done.stdout, is_running(job)) == (1, "", False)
    assert f"Stopped by {ending.name}" in done.stderr
    assert answer(start(rig, commits[1], "main", "--json"))["commit"] == commits[3]
    assert noted(rig) == [1, 3, 2, 2]


def test_another_run_of_the_source_meanwhile_hides_no_commit(rig):
    commits = history(rig, 8, breaks=2)
    started, _ = held(rig, 2, commits[1], "main", "--json")
    assert rig.run("--only", "build").status == 0  # fetches the branch's tip alone into the same mirror
    (rig.scratch / "go").touch()
    assert answer(started)["commit"] == commits[2]


def test_a_changed_suite_starts_anew(rig):
    commits = history(rig, 3, breaks=3)
    first, job = held(rig, 3, commits[1], "main", "--json")
    first.process.kill()
    suite(rig, run=TEST + 'test "$N" = 1')
    assert answer(start(rig, commits[1], "main", "--json"))["commit"] == commits[2]
    assert not is_running(job)


def test_on_slurm_over_ssh_a_job_cancelled_from_outside_is_no_evidence(lab_rig):
    commits = history(lab_rig, 3, breaks=3)
    started, _ = held(lab_rig, 3, commits[1], "main", "--json", "--cluster", SLURM_OVER_SSH)
    lab_rig.lab.cancel_all()
    found = answer(started)
    assert found["commit"] == commits[3]
    assert [probe["outcome"] for probe in found["probes"]] == ["passed", "failed", "untried", "passed"]
    assert noted(lab_rig, "built") == [1, 3, 2]
    assert not lab_rig.lab.squeue()
