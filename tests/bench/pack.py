"""Short one-device jobs behind a Prolog of 2 s: in a shared allocation, beside bare sbatch and ReFrame."""

from pathlib import Path

from tests.bench.engine import install_reframe
from tests.bench.timing import Row, timed, tool
from tests.support.lab import Lab, LabRig
from tests.support.rig import wait_for

JOBS, CHAIN = 100, 10
SBATCH = "sbatch --parsable --partition=cuda --gres=gpu:1 --output=/dev/null --wrap=true"
AWAIT = "while [[ $(squeue --noheader) ]]; do sleep 0.2; done"
ARRAY = f"{SBATCH} --array=1-{JOBS} && {AWAIT}"
DEPENDENCIES = f"for _ in $(seq {CHAIN}); do last=$({SBATCH} ${{last:+-d afterok:$last}}) || exit; done; {AWAIT}"


def measure(work):
    reframe, lab = install_reframe(work / "reframe"), Lab(work / "lab")
    lab.up("")
    try:
        (lab.run / "prolog").write_text("#!/bin/sh\nsleep 2\n")
        rig = LabRig(work / "rig", lab)
        rig.cluster("login", slurm={"pack": 1})
        job = {"run": "true", "devices": 1}
        rig.suite({"t": job | {"matrix": {"N": list(range(JOBS))}}}, "wide")
        rig.suite({f"t{n}": job | {"needs": [f"t{n - 1}"] * bool(n)} for n in range(CHAIN)}, "chain")

        def seconds(*command, repeat=1):
            def drain():
                wait_for(lambda: not lab.squeue())

            env = rig.env | {"HOME": str(rig.path), "BENCH_JOBS": str(JOBS), "BENCH_CHAIN": str(CHAIN)}
            return timed(command, cwd=rig.path, env=env, repeat=repeat, before=drain).seconds

        checks = Path(__file__).with_name("reframe_slurm.py")
        for suite, title, bare, script, target in (
            ("wide", f"{JOBS} one-device jobs", "job array", ARRAY, 5),
            ("chain", f"A chain of {CHAIN}", "sbatch --dependency", DEPENDENCIES, 3),
        ):
            ours = seconds(tool("nox"), "-s", suite, "--", "--cluster", "login", repeat=3)
            peers = {
                bare: seconds("bash", "-c", script),
                "ReFrame": seconds(
                    reframe,
                    "-C",
                    checks.with_name("reframe_slurm_settings.py"),
                    "-c",
                    checks,
                    "-n",
                    suite.title(),
                    "-r",
                ),
            }
            ratio, against = min(peers.values()) / ours, ", ".join(f"{name} {it:.1f} s" for name, it in peers.items())
            work_done = f"{title}, with a Prolog of 2 s"
            yield Row(work_done, f"{ours:.1f} s", against, f"{ratio:.1f}x faster", f"{target}x", ratio >= target)
    finally:
        lab.down()
