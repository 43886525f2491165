"""A run from request to report."""

import contextlib
import gc
import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from rigrun import __version__
from rigrun.console.progress import Progress, open_progress
from rigrun.console.summary import show_plan, show_summary
from rigrun.errors import UserError
from rigrun.execute.lifecycle import clear_run, open_run
from rigrun.execute.signals import Interrupted, finish_undisturbed, handling_signals
from rigrun.execute.site import Site
from rigrun.report.outputs import OUTPUTS
from rigrun.results import HostRecord, Problem, Provenance, Run, Selection
from rigrun.run.checks import check_secrets, survey
from rigrun.run.closing import close, cut_short, make_launchers
from rigrun.run.driver import Driver
from rigrun.run.folders import check_unused, default_folder, new_run_id
from rigrun.run.journal import Destination, Journal, Planned, Staged, read_state
from rigrun.run.planning import Plan, as_json, make_plan
from rigrun.run.request import Request
from rigrun.run.resume import resumed_request, still_passed
from rigrun.run.staging import stage


def run(request: Request) -> bool:
    """True if the report is ok."""
    gc.freeze()  # nothing made so far is garbage, and a large plan would have it scanned again and again
    try:
        with handling_signals() as sleep_until:
            return _run(request, sleep_until)
    except Interrupted as signal:
        raise UserError(f"stopped by {signal} before any job began.") from None
    except OSError as error:
        raise UserError(f"{error.strerror}: {error.filename or 'while writing the run'}.") from None


def _run(request: Request, sleep_until: Callable[[float], None]) -> bool:
    if request.resume:
        folder = Path(request.resume).resolve()
        earlier = read_state(folder)
        request, this_run = resumed_request(request, earlier), earlier.run
    else:
        request = replace(request, cluster=request.cluster or os.environ.get("RIGRUN_CLUSTER") or None)
        this_run = Run(id=new_run_id(), suites=request.suites, rehearsal=False, started=time.time())
        folder = Path(request.out).resolve() if request.out else default_folder(this_run.id)
    plan = make_plan(request, this_run.provenance.sources)
    if request.json:
        print(as_json(plan))
    elif request.dry_run or not plan.jobs:
        show_plan(plan.jobs)
    if request.dry_run or not plan.jobs:
        return True
    if not request.resume:
        check_unused(folder)
    check_secrets(plan.jobs)
    sites = {
        name: survey(host, plan.facts(host), list(plan.suites.values()), plan.jobs, this_run.id)
        for name, host in plan.hosts.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    with contextlib.closing(Journal(folder)) as journal:
        for output in reversed(OUTPUTS):
            (folder / output).unlink(missing_ok=True)  # a resumption that is killed must leave no verdict
        journal.record(_planned(this_run, request, plan, sites))
        return _see_through(journal, plan, sites, sleep_until)


def _see_through(journal: Journal, plan: Plan, sites: dict[str, Site], sleep_until: Callable[[float], None]) -> bool:
    """However the work ends, its jobs are stopped and the report is written."""
    try:
        with open_progress(journal.state.run, journal.folder, plan.jobs) as progress:
            _work(journal, plan, sites, progress, sleep_until)
            finish_undisturbed()
    except BaseException as error:
        finish_undisturbed()
        journal.reload()
        cut_short(journal, _why_stopped(error))
        if not isinstance(error, Interrupted):
            close(journal)
            raise
    report = close(journal)
    show_summary(report, journal.folder, journal.state.planned.request.resume_command(journal.folder))
    if report.ok:
        for site in sites.values():
            clear_run(site.host, site.facts.root, site.run_id)
    return report.ok


def _work(
    journal: Journal, plan: Plan, sites: dict[str, Site], progress: Progress, sleep_until: Callable[[float], None]
) -> None:
    state = journal.state
    for site in sites.values():
        open_run(site.host, site.facts.root, site.run_id)
    staging = stage(plan, sites, rebuild_venvs=state.planned.request.rebuild_venvs)
    provenance = replace(state.run.provenance, sources=tuple(plan.sources.records))
    journal.record(Staged(provenance=provenance, kept=still_passed(plan.jobs, state, staging.keys, sites)))
    progress.resumed(state.results)
    Driver(journal, staging, sites, make_launchers(journal), progress).run(sleep_until)


def _why_stopped(error: BaseException) -> Problem:
    if isinstance(error, Interrupted):
        return Problem("cancelled", f"the run was stopped by {error}")
    return Problem("blocked", f"the run could not go on: {error}")


def _planned(this_run: Run, request: Request, plan: Plan, sites: dict[str, Site]) -> Planned:
    hosts = tuple(
        HostRecord(
            cluster=name,
            host=site.facts.hostname,
            system=site.facts.system,
            hardware=site.hardware,
            devices=site.devices,
        )
        for name, site in sites.items()
    )
    selection = Selection(
        only=request.only, sources=request.sources, arguments=request.arguments, install_only=request.install_only
    )
    return Planned(
        run=replace(
            this_run,
            rehearsal=any(job.rehearsal for job in plan.jobs),
            ended=None,
            selection=selection,
            provenance=Provenance(rigrun=__version__, hosts=hosts, sources=this_run.provenance.sources),
        ),
        request=request,
        runner=(os.uname().nodename, os.getpid()),
        destinations={
            name: Destination(cluster=site.host.cluster, root=site.facts.root, hardware=site.hardware)
            for name, site in sites.items()
        },
        code={name: str(suite.code) for name, suite in plan.suites.items() if suite.code},
        jobs=plan.jobs,
    )
