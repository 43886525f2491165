"""A random job graph with planted faults, whose runner is killed at random moments and resumed."""

import os
import random
import time
from pathlib import Path

from tests.support.rig import wait_for

_JUNIT = """echo '<testsuite><testcase name="t">{}</testcase></testsuite>' >"$JOB_DIR/r.xml\""""
_TOKEN = "tok_9fQ2zL7xW4"
_DAEMON = 'setsid env -i SCRATCH="$SCRATCH" sleep 600 &'
# Each kind of job: what it does after a short sleep, its other keys, and the reason for which it must not pass.
KINDS = {
    "plain": ("true", {}, None),
    "tested": (_JUNIT.format(""), {"junit": "r.xml"}, None),
    "daemon": (_DAEMON, {}, None),
    "cached": ("true", {"cache": True}, None),
    "flaky": ('(($(wc -l <"$SCRATCH/$NAME") > 1))', {"retries": 1}, None),
    "exit": ("exit 3", {}, "exit"),
    "hang": (f"{_DAEMON} sleep 600", {"timeout": "1s"}, "timeout"),
    "killed": ("kill -KILL $$", {}, "exit"),
    "script-killed": (f"{_DAEMON} kill -KILL $PPID; sleep 600", {}, "lost"),
    "failing": (_JUNIT.format("<failure/>"), {"junit": "r.xml"}, "tests"),
    "missing": ("true", {"junit": "r.xml"}, "no-results"),
    "broken": ('echo "<testsuite><testca" >"$JOB_DIR/r.xml"', {"junit": "r.xml"}, "no-results"),
    "substitution": ('export VALUE="$(false)"', {}, "exit"),
    "stale": ('cp old.xml "$JOB_DIR/r.xml"', {"junit": "r.xml", "source": "app"}, "no-results"),
    "patching": ('grep -x clean "$SOURCE_APP/state"; echo dirty >"$SOURCE_APP/state"', {"uses": "app"}, None),
    "leaking": ('echo "$TOKEN" | tee token "$JOB_DIR/token" | base64', {"secrets": "TOKEN"}, None),
    "embedding": ("""printf '\\0%s' "$TOKEN" >"$JOB_DIR/program\"""", {"secrets": "TOKEN"}, "kept-secret"),
    "writing": ('echo dirty >"$TREE_INPUT/state"', {}, "wrote-to-input"),
    "skipping": (_JUNIT.format("<skipped/>"), {"junit": "r.xml"}, "no-results"),
}
_HEALTHY = [kind for kind, (_, _, reason) in KINDS.items() if not reason]


def survive(rig, seed, cluster=None, disturb=None):
    """Asserts the promises, and returns how often the runner was killed.

    `disturb` is called at random moments, and says whether it may have cost the running jobs an attempt.
    """
    dice = random.Random(seed)
    kinds, expected = _plant(rig, dice)
    options = ["--jobs", "3", *(["--cluster", cluster] if cluster else [])]
    folder, kills, losses = rig.path / "run", 0, 0
    for _ in range(dice.randint(1, 3)):
        running = _start_or_resume(rig, folder, options)
        if cluster and dice.random() < 0.7:  # or a slow machine would always kill it before its first job
            _await_a_start(rig, running)
        for _ in range(2):
            time.sleep(dice.uniform(0.05, 0.5 if cluster else 0.3))
            if disturb and running.process.poll() is None and (folder / "jobs").exists():
                losses += disturb(dice)
        kills += running.process.poll() is None
        running.process.kill()
        running.wait()
    outcome = _start_or_resume(rig, folder, options).wait()

    assert outcome.verdicts == expected, f"seed {seed}: {kinds}\n{outcome.output}"
    assert (outcome.status == 0) == outcome.report["ok"] == (set(expected.values()) == {"passed"}), f"seed {seed}"
    for name, kind in kinds.items():
        starts = len((rig.scratch / name).read_text().split()) if (rig.scratch / name).exists() else 0
        allowed = {"passed": 2 if kind == "flaky" else 1, "blocked": 0}.get(expected[name], starts)
        assert allowed <= starts <= allowed + losses * bool(allowed), (
            f"seed {seed}: {name} ({kind}) began {starts} times"
        )
    wait_for(lambda: not _processes_of(rig), timeout=3)
    stored = (file for top in (folder, rig.cache) for file in top.rglob("*") if file.is_file())
    assert not [file for file in stored if _TOKEN.encode() in file.read_bytes()], f"seed {seed}"
    return kills


def _plant(rig, dice):
    jobs, inputs, kinds, expected = {}, {}, {}, {}
    faultless = dice.random() < 0.3
    for name in (f"j{number}" for number in range(dice.randint(3, 9))):
        kinds[name] = dice.choice(_HEALTHY if faultless or dice.random() < 0.5 else list(KINDS))
        command, keys, reason = KINDS[kinds[name]]
        needs = dice.sample(sorted(jobs), min(len(jobs), dice.randint(0, 2)))
        jobs[name] = keys | {"env": {"NAME": name}, "needs": needs}
        inherited = ""
        if needs and "source" not in keys and dice.random() < 0.5:
            jobs[name]["from"], inherited = needs[0], f'grep -Fx "$PWD" {needs[0]}; '
        if kinds[name] == "writing":  # into a tree of which it is the only reader, so that the verdicts are certain
            command = command.replace("INPUT", f"INPUT_{name.upper()}")
            inputs[f"input_{name}"], expected[f"input_{name}"] = {"run": "echo clean >state"}, "passed"
            needs.append(f"input_{name}")
        begin = f'echo began >>"$SCRATCH/$NAME"; {inherited}pwd >{name}; sleep {dice.uniform(0, 0.3):.2f}'
        jobs[name]["run"] = f"{begin}\n{command}"
        expected[name] = (reason or "passed") if all(expected[need] == "passed" for need in needs) else "blocked"
    rig.write("suites/s/app/state", "clean\n")
    rig.write("suites/s/app/old.xml", '<testsuite><testcase name="t"/></testsuite>')
    rig.suite(inputs | jobs, sources={"app": {"path": "app"}})
    rig.env["TOKEN"] = _TOKEN
    return kinds, expected


def _await_a_start(rig, running):
    def count():
        return sum(file.stat().st_size for file in rig.scratch.iterdir())

    before = count()
    wait_for(lambda: count() > before or running.process.poll() is not None, 120)


def _start_or_resume(rig, folder, options):
    journal = folder / "journal.jsonl"
    return rig.start("--resume" if journal.exists() and journal.stat().st_size else "--out", folder, *options)


def _processes_of(rig):
    """Those that have the rig's folder in their environment or command line: its jobs, and their scripts."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            text = (process / "environ").read_bytes() + (process / "cmdline").read_bytes()
        except OSError:
            continue
        if os.fsencode(f"{rig.path}/") in text:
            found.append(process.name)
    return found


def survive_on_the_lab(lab_rig, seed):
    """With an allocation for each job, with no scheduler, or with shared allocations, which are preempted too."""
    lab, is_packed = lab_rig.lab, seed % 3 == 2

    def disturb(dice):
        lab.drop_connections()
        if not (is_packed and dice.random() < 0.5):
            return False
        lab.sbatch("true", "--partition=urgent", "--nodelist=mlu1", "--exclusive")
        return True

    lab_rig.cluster("camb", slurm={"grace": "2s", "retries": 0} | ({"pack": 2, "retries": 1} if is_packed else {}))
    kills = survive(lab_rig, seed, ("camb", "ascend", "camb")[seed % 3], disturb)
    assert not lab.squeue("--partition=camb"), f"seed {seed}"
    return kills
