"""Makes a run's checks and tries probe jobs, and shows every finding instead of the first fault."""

import fcntl
import functools
import os
import tempfile
from collections.abc import Callable

from rigrun.console.text import say
from rigrun.errors import UserError
from rigrun.execute.signals import Interrupted
from rigrun.execute.site import Site
from rigrun.hosts.host import Host, named_hosts
from rigrun.hosts.probe import probe
from rigrun.load.cluster import LOCAL, cache_folder
from rigrun.load.suite import Suite
from rigrun.node.files import needing_locks
from rigrun.plan.job import Job
from rigrun.run import health
from rigrun.run.checks import checks_for
from rigrun.run.checks.ccache import describe_ccache
from rigrun.run.checks.secrets import check_secrets
from rigrun.run.folders import new_run_id, runs_folder
from rigrun.run.planning import make_plan
from rigrun.run.probe_jobs import check_with_jobs
from rigrun.run.request import Request
from rigrun.run.sites import make_site


def run_doctor(request: Request, wait: float | None) -> bool:
    """True if nothing is wrong. Each cluster's probe jobs get `wait` seconds; with None there are none."""
    if not request.suites:
        [host] = named_hosts([request.cluster or LOCAL])
        return _check_host(host, [], [], wait)
    plan = make_plan(request)
    findings = [_check_host(host, plan.suites_on(name), plan.jobs_on(name), wait) for name, host in plan.hosts.items()]
    return all(findings)


def _check_host(host: Host, suites: list[Suite], jobs: list[Job], wait: float | None) -> bool:
    say(f"{host.name}{' (rehearsal)' if any(suite.rehearsal for suite in suites) else ''}")
    sites: list[Site] = []

    def reach() -> str:
        sites.append(make_site(host, probe(host), suites, new_run_id()))
        return f"{sites[0].facts.hostname}, {sites[0].facts.system}"

    findings = [_show("secrets", lambda: check_secrets(jobs)), _show("folders", _check_folders)]
    findings += [_show("ssh" if host.cluster.host else "host", reach)]
    for site in sites:
        findings += [_show(title, functools.partial(check, site, jobs)) for title, check in checks_for(site).items()]
        findings.append(_show("ccache", functools.partial(describe_ccache, site, jobs)))
        findings += [_show(each.title, each.check) for each in health.of_host(site)]
        if wait and all(findings):
            on_nodes: list[health.Finding] = []
            findings.append(_show("job", functools.partial(check_with_jobs, site, suites, jobs, wait, on_nodes)))
            findings += [_show(each.title, each.check) for each in on_nodes]
    return all(findings)


def _check_folders() -> str:
    """Those of this machine in which a run takes locks. It may not have made them yet."""
    wanted = {cache_folder() / name: "RIGRUN_CACHE" for name in ("trees", "mirrors")} | {runs_folder(): "--out"}
    for path, setting in wanted.items():
        folder = next(folder for folder in (path, *path.parents) if os.path.exists(folder))  # noqa: PTH110
        try:
            with tempfile.TemporaryFile(dir=folder) as file, needing_locks(folder, setting):
                fcntl.flock(file, fcntl.LOCK_EX)
        except OSError as error:
            advice = "" if setting in str(error) else f". Choose another folder with {setting}"
            raise UserError(f"{folder}: {error.strerror}{advice}.") from None
    return ""


def _show(title: str, check: Callable[[], str]) -> bool:
    try:
        if seen := check():
            say(f"  ok    {title:8} {seen}")
    except UserError as error:
        say(f"  FAIL  {title:8} {error}".replace("\n", "\n" + " " * 17))
        return False
    except Interrupted as signal:
        raise UserError(f"stopped by {signal}.") from None
    return True
