"""What a round trip of 40 ms costs a chain of jobs."""

from tests.bench.linked_lab import linked_rig
from tests.bench.timing import Row, timed, tool

JOBS = 10


def measure(work):
    with linked_rig(work) as rig:
        job = {
            "run": """echo '<testsuite><testcase name="t"/></testsuite>' | tee "$JOB_DIR/r.xml" """,
            "junit": "r.xml",
        }
        rig.suite({f"j{n}": job | {"needs": [f"j{n - 1}"][:n]} for n in range(JOBS)})
        far, here = (
            timed([tool("nox"), "-s", "s", "--", "--cluster", cluster], cwd=rig.path, env=rig.env, repeat=5).seconds
            for cluster in ("ascend", "mi325")
        )
    work = f"A chain of {JOBS} jobs over a link of 40 ms"
    yield Row(work, f"{far:.2f} s", f"on this machine {here:.2f} s", f"adds {far - here:.2f} s", "3 s", far - here <= 3)
