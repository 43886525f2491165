"""`invoke attach`: follows a detached run to its end, judges it, and writes its report."""

import contextlib
import functools
import os
import shlex
from pathlib import Path

from rigrun import command_log
from rigrun.background import in_background
from rigrun.console.opening import open_progress
from rigrun.console.summary import show_summary
from rigrun.console.text import say
from rigrun.errors import UserError
from rigrun.execute.lifecycle import RunOnHost
from rigrun.execute.signals import Interrupted, handling_signals
from rigrun.execute.site import Site
from rigrun.hosts import program
from rigrun.hosts.probe import probe
from rigrun.report.model import read_report
from rigrun.run.checks.secrets import check_secrets
from rigrun.run.detached.record import read_handover
from rigrun.run.detached.replay import replay
from rigrun.run.driver import Driver
from rigrun.run.events import Attached
from rigrun.run.journal import Journal, read_state
from rigrun.run.runner import run_and_report
from rigrun.run.settling import why_fail_fast
from rigrun.run.staging import Staging
from rigrun.run.state import places_of


def attach(folder: Path) -> bool:
    """True if the report is ok. Until the clusters are done, a signal only detaches again."""
    if not (state := read_state(folder)).detached:
        if not state.run.ended:
            raise UserError(f"run {state.run.id} is not detached. See `invoke status`.")
        report = read_report(folder)
        show_summary(report, folder, state.planned.request.resume_command(folder))
        return report.ok
    with handling_signals(), contextlib.closing(Journal(folder)) as journal, command_log.kept_in(folder):
        state, places = journal.state, places_of(journal.state)
        planned = state.planned
        if len({tuple(state.secrets[name]) for name in places}) > 1:  # no cluster could mask another's
            check_secrets([job for job in planned.jobs if not job.skip])
        journal.record(Attached(runner=(os.uname().nodename, os.getpid())))
        try:
            with open_progress(state.run, folder, planned.jobs, planned.history) as progress:
                progress.resumed(state.results)
                follower = replay(journal, places, progress)
            for problem in filter(None, (ending.problem for ending in follower.endings)):
                say(f"Warning: the cluster could not go on: {problem}")
            is_unfinished = any(job.id not in state.results for job in planned.jobs)
            stops = [why_fail_fast(state, result) for result in state.results.values()]
            stop = "invoke cancel" if follower.is_cancelled else next(filter(None, stops), "")
            going_on = _prepare_to_go_on(journal, places) if is_unfinished and not stop else None
        except (Interrupted, UserError) as error:
            again = shlex.join(["invoke", "attach", "--run", str(folder)])
            why = f"stopped by {error}" if isinstance(error, Interrupted) else str(error).rstrip(".")
            raise UserError(f"{why}. Unless it is cancelled, the run stays detached. To attach: {again}") from None

        def finish() -> None:
            if going_on:
                say("Some jobs are still to run, which is done from here. Stopping now cancels them.")
                with open_progress(state.run, folder, planned.jobs, planned.history) as progress:
                    progress.resumed(state.results)
                    Driver(journal, *going_on, progress).run()
            elif is_unfinished:
                raise Interrupted(stop)

        ended = None if is_unfinished else max((ending.time for ending in follower.endings), default=None)
        return run_and_report(journal, places, finish, ended)


def _prepare_to_go_on(journal: Journal, places: dict[str, RunOnHost]) -> tuple[Staging, dict[str, Site]]:
    """With the trees and jobs that were handed over, whatever has been edited since."""
    state, kept = journal.state, read_handover(journal.folder)
    check_secrets([job for job in state.planned.jobs if not job.skip])
    sites = {
        host.cluster: Site(
            run=places[host.cluster],
            facts=probe(places[host.cluster].host),
            hardware=host.hardware,
            kind=kept.kinds[host.cluster][0],
            devices=host.devices,
            checked=kept.kinds[host.cluster][1],
            toolkit=host.toolkit,
        )
        for host in state.run.provenance.hosts
    }
    staging = Staging(kept.inputs, kept.keys, {}, kept.withheld, kept.surroundings)
    for name, site in sites.items():
        staging.arrivals[name] = in_background(functools.partial(_reopen, site))
    return staging, sites


def _reopen(site: Site) -> None:
    site.run.open(())
    if site.host.cluster.runs_in_place:
        program.store_here(site.program)  # rigrun may have been upgraded since
