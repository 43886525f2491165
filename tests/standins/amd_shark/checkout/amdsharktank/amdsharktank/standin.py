import os
from pathlib import Path

SAMPLES, SCRATCH = Path(os.environ["SAMPLES"], "cpu"), Path(os.environ["SCRATCH"])


def fault(step):
    file = SCRATCH / f"{step}.fault"
    return file.read_text() if file.exists() else ""


def record(step, line):
    with (SCRATCH / f"{step}.calls").open("a") as calls:
        calls.write(f"{line}\n")
