"""A run's first lines, and the choice between plain progress and a live table."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from rigrun.console.progress import Progress
from rigrun.console.text import REHEARSAL, say, short
from rigrun.history.baselines import Baselines
from rigrun.node.wording import plural
from rigrun.plan.job import Job
from rigrun.results import Run


@contextlib.contextmanager
def open_progress(run: Run, folder: Path, jobs: Sequence[Job], history: Baselines) -> Iterator[Progress]:
    places = ", ".join(f"{host.cluster} ({host.hardware})" for host in run.provenance.hosts)
    say(f"Run {run.id}: {plural(len(jobs), 'job')} of {', '.join(run.suites)} on {places}, in {short(folder)}")
    if run.rehearsal:
        say(REHEARSAL)
    if history.problem:
        gated = " Jobs with gated metrics will not pass." * bool(history.checks)
        say(f"Warning: {history.problem} Numbers of tests are not checked.{gated}")
    for hint in history.hints:
        say(f"Warning: {hint}")
    if not sys.stdout.isatty() or os.environ.get("CI") or os.environ.get("TERM") == "dumb":
        yield Progress(run, jobs, folder)
        return
    from rigrun.console.live import LiveProgress

    with contextlib.closing(LiveProgress(run, jobs, folder, history.seconds)) as progress:
        yield progress
