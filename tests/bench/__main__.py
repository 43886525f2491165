"""`nox -s bench [-- MODULE ...]`: times rigrun beside its peers, in one run, and prints the ratios as Markdown."""

import compileall
import importlib
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tests.support.needs import PROJECT

MODULES = (
    "engine",
    "trees",
    "ccache",
    "devices",
    "readers",
    "merge",
    "sync",
    "latency",
    "slurm",
    "pack",
    "sweep",
    "history",
    "index",
    "against",
    "schedule",
    "pytest_plugin",
    "project",
    "stress",
)


def show(name):
    """Prints a module's rows, and returns how many targets were missed."""
    missed = 0
    with tempfile.TemporaryDirectory(prefix="rigrun-bench-") as work:
        for row in importlib.import_module(f"tests.bench.{name}").measure(Path(work)):
            missed += not row.met
            target = row.target + ("" if row.met else " (missed)")
            print(f"| {row.work} | {row.ours} | {row.peer} | {row.ratio} | {target} |", flush=True)
    return missed


def main(names):
    if unknown := set(names) - set(MODULES):
        sys.exit(f"no benchmark {', '.join(unknown)}; choose from {', '.join(MODULES)}")
    # As pip does for an installed package.
    for folder in ("ci", "tasks"):
        compileall.compile_dir(PROJECT / folder, quiet=1)
    print("| Work | rigrun | Peer | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    missed = 0
    for name in names or MODULES:
        # A process each, because a child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1, get_context("fork")) as process:
            missed += process.submit(show, name).result()
    sys.exit(f"{missed} targets missed" if missed else 0)


main(sys.argv[1:])
