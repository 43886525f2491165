"""A run from request to report."""

import contextlib
import gc
import os
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from rigrun import __version__, command_log
from rigrun.background import in_parallel
from rigrun.console.opening import open_progress
from rigrun.console.progress import Progress
from rigrun.console.status import show_detached
from rigrun.console.summary import show_plan, show_sources, show_summary
from rigrun.console.text import say
from rigrun.errors import UserError
from rigrun.execute.lifecycle import RunOnHost
from rigrun.execute.signals import Interrupted, handling_signals, ignore_signals
from rigrun.execute.site import Site
from rigrun.history.baselines import load_baselines
from rigrun.load.cluster import default_cluster
from rigrun.load.quarantine import read_quarantine
from rigrun.report.outputs import OUTPUTS
from rigrun.results import HostRecord, Problem, Reason, Run, Selection
from rigrun.run.checks import checks_for
from rigrun.run.checks.secrets import check_secrets
from rigrun.run.ci_event import is_for_pull_request, is_own_pull_request
from rigrun.run.closing import LONGEST_STOP, abort_run, close, try_to_stop
from rigrun.run.detached.handover import check_detachable, hand_over
from rigrun.run.driver import Driver
from rigrun.run.events import Destination, Outdated, Planned, Staged
from rigrun.run.folders import check_unused, default_folder, new_run_id
from rigrun.run.journal import Journal, read_state
from rigrun.run.notify import notices_of, notifying_refusal
from rigrun.run.planning import Plan, as_json, make_plan
from rigrun.run.provenance import with_sources
from rigrun.run.remembering import with_failures
from rigrun.run.request import Request
from rigrun.run.resume import check_unmoved, given_otherwise, resumed_request, still_passed
from rigrun.run.sites import make_site
from rigrun.run.staging import Staging, stage


def run(request: Request) -> bool:
    """True if the report is ok."""
    gc.freeze()  # nothing made so far is garbage, and a large plan would have it scanned again and again
    try:
        with handling_signals():
            return _run(request)
    except Interrupted as signal:
        raise UserError(f"stopped by {signal} before any job began.") from None
    except UnicodeEncodeError as error:
        raise UserError(f"{error.object!a} is not valid UTF-8, so the run cannot record it.") from None
    except OSError as error:
        raise UserError(f"{error.strerror}: {error.filename or 'while writing the run'}.") from None


def _run(request: Request) -> bool:
    if request.resume:
        folder = Path(request.resume).resolve()
        earlier = read_state(folder)
        request, this_run = resumed_request(request, earlier), earlier.run
    else:
        request = replace(request, cluster=request.cluster or default_cluster())
        this_run = Run(id=new_run_id(), suites=request.suites, rehearsal=False, started=time.time())
        folder = Path(request.out).resolve() if request.out else default_folder(this_run.id)
    with notifying_refusal(request, this_run):
        this_run = replace(this_run, quarantine=read_quarantine() if request.history else ())  # not for a bisection
        request = request if request.resume else with_failures(request, this_run.quarantine)
        plan = make_plan(request, this_run.provenance.sources + this_run.provenance.baseline)
    if request.json:
        print(as_json(plan))
    elif request.dry_run or not plan.jobs:
        show_plan(plan.jobs)
    if request.dry_run or not plan.jobs:
        return True
    if request.resume:
        check_unmoved(plan.jobs, earlier)
    else:
        check_unused(folder)
    if request.detach:
        check_detachable(plan.jobs, plan.hosts.values(), earlier if request.resume else None)
    with notifying_refusal(request, this_run):
        sites = _checked_sites(plan, this_run.id)
    planned = _with_baselines(opening_event(this_run, request, plan, sites))
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    (folder / ".gitignore").write_text("*\n")  # or `--source NAME=.` would take the run for part of the source
    with contextlib.closing(Journal(folder)) as journal, command_log.kept_in(folder):
        for output in reversed(OUTPUTS):
            (folder / output).unlink(missing_ok=True)  # a resumption that is killed must leave no verdict
        journal.record(planned)
        places = {name: site.run for name, site in sites.items()}
        return run_and_report(journal, places, lambda: _work(journal, plan, sites))


def _checked_sites(plan: Plan, run_id: str) -> dict[str, Site]:
    check_secrets([job for job in plan.jobs if not job.skip])

    def check_site(name: str) -> Site:
        site = make_site(plan.hosts[name], plan.facts(plan.hosts[name]), plan.suites_on(name), run_id)
        for check in checks_for(site).values():
            check(site, plan.jobs_on(name))
        return site

    return dict(zip(plan.hosts, in_parallel(check_site, plan.hosts), strict=True))


def run_and_report(
    journal: Journal, places: dict[str, RunOnHost], work: Callable[[], None], ended: float | None = None
) -> bool:
    """However the work ends, its jobs are stopped and the report is written, unless it was left to the clusters."""
    try:
        work()
        ignore_signals()
        if not journal.state.runner:
            show_detached(journal.state.run.id, journal.folder)
            return True
        # If a submission timed out, a duplicate job may exist. So may one that a job submitted.
        leftovers = try_to_stop(list(places.values()), LONGEST_STOP)
    except BaseException as error:
        ignore_signals()
        with contextlib.suppress(OSError):  # the jobs must end even if the run's folder was removed
            journal.reload()
        if not journal.state.runner:
            raise
        leftovers = abort_run(journal, places, _why_stopped(error))
        if not isinstance(error, Interrupted):
            for why in leftovers:
                say(why)
            close(journal)
            raise
    report = close(journal, ended)
    show_summary(report, journal.folder, journal.state.planned.request.resume_command(journal.folder))
    if leftovers:
        say("\n".join(leftovers))
    else:
        holding = {result.cluster for result in journal.state.results.values() if result.left_behind}
        with contextlib.suppress(UserError):  # what stays is for `invoke clean`
            in_parallel(lambda name: places[name].close(keep_trees=not report.ok or name in holding), places)
    return report.ok


def _work(journal: Journal, plan: Plan, sites: dict[str, Site]) -> None:
    planned = journal.state.planned
    with open_progress(journal.state.run, journal.folder, plan.jobs, planned.history) as progress:
        staging = _stage(journal, plan, sites, progress)
        if planned.request.detach:
            hand_over(journal, staging, sites, progress)
        else:
            Driver(journal, staging, sites, progress).run()


def _stage(journal: Journal, plan: Plan, sites: dict[str, Site], progress: Progress) -> Staging:
    state = journal.state
    is_after_cancel = state.launches and not state.open  # a cluster may have been out of reach then
    if is_after_cancel and (leftovers := try_to_stop([site.run for site in sites.values()])):
        raise UserError("\n".join(leftovers))
    staging = stage(plan, sites, rebuild_venvs=state.planned.request.rebuild_venvs)
    provenance = with_sources(state.run.provenance, plan, state.planned.history.taught_by)
    show_sources(provenance, progress)
    if outdated := given_otherwise(state, staging, sites):
        journal.record(Outdated(jobs=outdated))
    journal.record(Staged(provenance=provenance, kept=still_passed(plan.jobs, journal, staging.keys, sites)))
    progress.resumed(state.results)
    return staging


def _why_stopped(error: BaseException) -> Problem:
    if isinstance(error, Interrupted):
        return Problem(Reason.CANCELLED, f"the run was stopped by {error}")
    return Problem(Reason.BLOCKED, f"the run could not go on: {error}")


def _with_baselines(planned: Planned) -> Planned:
    if not planned.request.history:
        return planned
    return replace(planned, history=load_baselines(planned.run, planned.jobs, planned.hardware_of))


def opening_event(this_run: Run, request: Request, plan: Plan, sites: dict[str, Site]) -> Planned:
    hosts = tuple(
        HostRecord(
            cluster=name,
            host=site.facts.hostname,
            system=site.facts.system,
            hardware=site.hardware,
            devices=site.devices,
            toolkit=site.toolkit,
        )
        for name, site in sites.items()
    )
    selection = Selection(
        only=request.only,
        sources=request.sources,
        arguments=request.arguments,
        install_only=request.install_only,
        against=request.against,
        last_failed=request.last_failed,
        partial=request.last_failed or any(job.has_chosen_tests for job in plan.jobs),
    )
    return Planned(
        run=replace(
            this_run,
            rehearsal=any(job.rehearsal for job in plan.jobs),
            ended=None,
            for_pull_request=this_run.for_pull_request or is_for_pull_request(),
            selection=selection,
            layouts={name: suite.spec.publish for name, suite in plan.suites.items() if suite.spec.publish},
            provenance=replace(this_run.provenance, rigrun=__version__, hosts=hosts, packages={}, off_mainline=None),
        ),
        request=request,
        runner=(os.uname().nodename, os.getpid()),
        destinations={
            name: Destination(cluster=site.host.cluster, root=site.facts.root, hardware=site.hardware)
            for name, site in sites.items()
        },
        code={name: str(suite.code) for name, suite in plan.suites.items() if suite.code},
        notices=notices_of(plan.suites.values(), request),
        jobs=plan.jobs,
        is_own_pull_request=is_own_pull_request(),
    )
