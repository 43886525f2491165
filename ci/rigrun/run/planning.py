"""From a request to the jobs that it means, before any work starts."""

import functools
import os
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path

import msgspec
from msgspec import Struct

from rigrun import command_log
from rigrun.errors import UserError, suggest
from rigrun.hosts.host import Host
from rigrun.hosts.probe import probe
from rigrun.judge.readers import with_checked_readers
from rigrun.load.catalog import rehearsal_file, suite_file
from rigrun.load.cluster import find_cluster, load_clusters
from rigrun.load.code import Context, find_function
from rigrun.load.loader import load_suite, with_jobs, with_thresholds
from rigrun.load.suite import Suite
from rigrun.node.probe import Facts
from rigrun.plan.baseline import baseline_override, with_baselines
from rigrun.plan.expand import expand
from rigrun.plan.job import Job
from rigrun.plan.place import NOWHERE, Routing
from rigrun.plan.select import ChoiceError, select, select_failed, select_tests
from rigrun.plan.shards import with_shards
from rigrun.results import SourceRecord
from rigrun.run.options import OPTIONS
from rigrun.run.projects import with_projects
from rigrun.run.request import Request
from rigrun.run.sites import make_site, secret_values
from rigrun.stage.mainline import up_to_date
from rigrun.stage.sources import Sources, check_overrides

_MISSPELT = 0.9  # how close to one of our options a word for pytest may not be


class Plan(Struct, frozen=True, kw_only=True):
    suites: dict[str, Suite]
    jobs: list[Job]
    hosts: dict[str, Host]
    facts: Callable[[Host], Facts]  # asks each host once
    sources: Sources
    baseline_sources: Sources  # the same, unless the run has `--against`

    def jobs_on(self, cluster: str) -> list[Job]:
        return [job for job in self.jobs if job.cluster == cluster and not job.skip]

    def suites_on(self, cluster: str) -> list[Suite]:
        used = {job.suite for job in self.jobs if job.cluster == cluster}
        return [suite for name, suite in self.suites.items() if name in used]


def make_plan(request: Request, earlier: tuple[SourceRecord, ...] = ()) -> Plan:
    routing = Routing(load_clusters(), request.cluster)
    host = Host(routing.home, find_cluster(routing.home, routing.clusters))
    if host.cluster.runs_in_place and not request.dry_run:
        host.connect()  # its node program starts while the suites load
    facts = functools.cache(probe)
    sources = Sources(request.sources, host.cluster.env, earlier)
    suites = [_choose_suite(suite, request, host, facts) for suite in request.suites]
    check_overrides(request.sources, suites)
    command_log.hide(secret for suite in suites for secret in secret_values(suite))
    suites = [with_thresholds(suite, host.cluster.env) for suite in _add_coded_jobs(suites, request, sources)]
    suites = [with_checked_readers(suite) for suite in suites]
    jobs = select([job for suite in suites for job in expand(suite, routing)], request.only)
    jobs = _choose_tests(jobs, suites, request)
    command_log.hide(secret for suite in suites for secret in secret_values(suite))
    by_name = {suite.name: suite for suite in suites}
    if not request.dry_run:
        routing.check(jobs, by_name, may_leave=request.rehearse is False or bool(os.environ.get("CI")))
    host_of = functools.cache(lambda name: host if name == host.name else Host(name, routing.clusters[name]))

    def version(of: Sources) -> list[Job]:
        complete = jobs if request.dry_run else with_projects(jobs, by_name, of)
        return with_shards(complete, lambda job: _fitting(job, request, by_name[job.suite], host_of, facts))

    if request.against:
        name, ref = baseline_override(request.against, jobs, by_name, request.sources)
        stated = next(suite.spec.sources[name] for suite in suites if name in suite.spec.sources)
        ref = up_to_date(Path(stated.url), ref) if stated.working_tree else ref
        baseline_sources = sources.overriding(name, f"@{ref}")
        jobs = with_baselines(version(sources), version(baseline_sources), by_name, name)
    else:
        jobs, baseline_sources = version(sources), sources
    if request.install_only:
        jobs = [job for job in jobs if job.builds]
    used = dict.fromkeys(job.cluster for job in jobs if job.cluster != NOWHERE)
    hosts = {name: host_of(name) for name in used}
    return Plan(suites=by_name, jobs=jobs, hosts=hosts, facts=facts, sources=sources, baseline_sources=baseline_sources)


def _choose_tests(jobs: list[Job], suites: list[Suite], request: Request) -> list[Job]:
    if request.arguments and (takers := [suite.name for suite in suites if _gives_words_to_pytest(suite)]):
        for word in request.arguments:  # pytest would refuse it only once a job runs
            for meant in set(get_close_matches(word, [f"--{it}" for it in OPTIONS], 1, _MISSPELT)) - {word}:
                raise ChoiceError(f"unknown option '{word}'. Did you mean '{meant}'?")
        jobs = select_tests(jobs, request.arguments, takers, is_named=bool(request.only or request.last_failed))
    return select_failed(jobs, request.failures) if request.last_failed else jobs


def _gives_words_to_pytest(suite: Suite) -> bool:
    return any(spec.pytest for spec in suite.spec.jobs.values()) and not find_function(suite.code, "jobs")


def _fitting(
    job: Job, request: Request, suite: Suite, host_of: Callable[[str], Host], facts: Callable[[Host], Facts]
) -> int:
    """How many of it run at once on the devices of one host or node. A dry run asks no other machine."""
    if job.spec.exclusive or job.cluster == NOWHERE or not (needed := job.spec.devices):
        return 1
    host = host_of(job.cluster)
    if request.dry_run and not host.cluster.runs_in_place:
        devices = host.cluster.devices or 0
    else:
        devices = facts(host).node_devices or len(make_site(host, facts(host), [suite], "").devices)
    count = int(devices // needed if needed >= 1 else devices * int(1 / needed))
    return min(count, request.jobs or count, host.cluster.jobs or count)


def _choose_suite(name: str, request: Request, host: Host, facts: Callable[[Host], Facts]) -> Suite:
    rehearsal = rehearsal_file(name)
    if not request.rehearse:
        suite = load_suite(name, suite_file(name))
        may_choose = request.rehearse is None and not request.cluster and not os.environ.get("CI")
        if suite.spec.accelerator == "any" and request.arguments and suite.code:
            return suite  # they choose among runners, of which this machine need not be one
        if not (rehearsal and may_choose and _lacks(suite.spec.accelerator, host, facts)):
            return suite
    if not rehearsal:
        raise UserError(f"{name} has no rehearsal: there is no rehearsal/suite.yaml in {suite_file(name).parent}.")
    return load_suite(name, rehearsal, rehearsal=True)


def _lacks(kind: str | None, host: Host, facts: Callable[[Host], Facts]) -> bool:
    """A device whose driver is silent, or that the clusters file promises, is not lacking but broken."""
    cluster = host.cluster
    if kind is None or cluster.batch or cluster.accelerator == kind or (cluster.devices and not cluster.accelerator):
        return False
    if kind == "any":
        return not (cluster.accelerator or facts(host).devices or facts(host).silent)
    return kind not in facts(host).devices and kind not in facts(host).silent


def _add_coded_jobs(suites: list[Suite], request: Request, sources: Sources) -> list[Suite]:
    makers = [find_function(suite.code, "jobs") for suite in suites]
    if request.arguments and not any([*makers, *map(_gives_words_to_pytest, suites)]):
        word = request.arguments[0]
        if word.removeprefix("--") in OPTIONS:
            raise ChoiceError(f"'{word}' cannot follow '--' here, where words go to a suite's code or to pytest.")
        raise ChoiceError(f"unknown option '{word}'. {suggest(word, (f'--{option}' for option in OPTIONS))}")

    def add(suite: Suite, make_jobs: Callable[..., object]) -> Suite:
        context = Context(suite.rehearsal, lambda name: sources.tree(suite, name).path)
        return with_jobs(suite, make_jobs(list(request.arguments), context))

    return [add(suite, maker) if maker else suite for suite, maker in zip(suites, makers, strict=True)]


def as_json(plan: Plan) -> str:
    jobs = [
        {
            "suite": job.suite,
            "name": job.name,
            "needs": [need.partition("/")[2] for need in job.needs],
            "devices": job.spec.devices,
            "timeout_s": int(job.timeout) if job.timeout.is_integer() else job.timeout,
            "env": job.env,
            "run": job.spec.run,
            "secrets": job.spec.secrets,
            "runner": job.spec.runner,
            "cluster": job.cluster or None,
            "skip": job.skip,
        }
        for job in plan.jobs
    ]
    rehearsal = any(suite.rehearsal for suite in plan.suites.values())
    return msgspec.json.encode({"rehearsal": rehearsal, "jobs": jobs}).decode()
