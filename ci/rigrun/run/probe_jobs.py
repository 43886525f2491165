"""Doctor's last check: short jobs that go the way of the real ones, and look there for what those need."""

import contextlib
import shlex
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from rigrun.console.progress import Progress
from rigrun.console.text import say, span
from rigrun.errors import UserError
from rigrun.execute.attempt import Attempt
from rigrun.execute.signals import handling_signals, ignore_signals
from rigrun.execute.site import Site
from rigrun.hosts.allocation import allocation_for
from rigrun.hosts.probe import find_python
from rigrun.load.suite import JobSpec, Suite, SuiteSpec
from rigrun.node.devices.health import WANTED
from rigrun.node.files import read_text
from rigrun.node.wording import plural
from rigrun.plan.imports import with_imports
from rigrun.plan.job import Job
from rigrun.plan.place import Routing
from rigrun.results import BadHardware, JobResult, Run
from rigrun.run.closing import LONGEST_STOP, try_to_stop
from rigrun.run.driver import Driver
from rigrun.run.health import Finding, of_nodes
from rigrun.run.journal import Journal
from rigrun.run.planning import Plan
from rigrun.run.request import Request
from rigrun.run.runner import opening_event
from rigrun.run.staging import stage
from rigrun.stage.sources import Sources

_NO_SUITE = Suite(
    name="doctor", rehearsal=False, file=Path(), spec=SuiteSpec(), files=Path(), code=None, requirements={}
)


def check_with_jobs(site: Site, suites: Sequence[Suite], jobs: Sequence[Job], wait: float, seen: list[Finding]) -> str:
    """What they see of their nodes' devices is added to `seen`, even if they fail."""
    probes = _make_probes(site, jobs if suites else [_usual_job(site)])
    if not probes:
        return ""
    plan = Plan(
        suites={suite.name: suite for suite in suites or [_NO_SUITE]},
        jobs=probes,
        hosts={site.host.name: site.host},
        facts=lambda _: site.facts,
        sources=Sources({}, {}),
        baseline_sources=Sources({}, {}),
    )
    with tempfile.TemporaryDirectory(prefix="rigrun-doctor-") as folder, handling_signals():
        results, bad = _run(plan, site, Path(folder), wait)
        if site.host.cluster.batch:
            seen += of_nodes(site, results, Path(folder), bad)
        if failures := [_describe(result, Path(folder)) for result in results if result.status != "passed"]:
            raise UserError("\n".join(failures))
    hosts = ", ".join(sorted({result.host for result in results}))
    return f"{plural(len(results), 'probe job')} passed on {hosts}"


def _usual_job(site: Site) -> Job:
    spec, cluster = JobSpec(run="", devices=int(site.checked), timeout=60), site.host.name
    return Job(id="doctor/probe", suite="doctor", name="probe", spec=spec, cluster=cluster, env=site.host.cluster.env)


def _make_probes(site: Site, jobs: Sequence[Job]) -> list[Job]:
    """One for each allocation, image and PATH that the jobs have. It is named after the one that may take longest."""
    cluster, kinds = site.host.cluster, defaultdict(list)
    for job in sorted((job for job in jobs if not job.imports_image), key=lambda job: -job.timeout):
        asked = allocation_for(job, cluster)._replace(name="", timeout=0, is_timeout_stated=False)
        place = bool(job.spec.devices) if not cluster.batch else "login" if _is_for_login(job) else asked
        kinds[place, job.spec.image, job.env.get("PATH")].append(job)
    pythons = {job.id: find_python(site.host, job.builds.version, job.builds.vendor).path for job in jobs if job.builds}
    probes = [_probe_for(alike, pythons, is_batch=bool(cluster.batch)) for alike in kinds.values()]
    return with_imports(probes, Routing({site.host.name: cluster}, site.host.name))


def _is_for_login(job: Job) -> bool:
    return job.spec.login or bool(job.builds and not job.spec.run)


def _probe_for(alike: Sequence[Job], pythons: dict[str, str], *, is_batch: bool) -> Job:
    first = alike[0]
    programs = {tool for job in alike for tool in job.spec.tools}
    programs |= {pythons[venv] for job in alike for venv in (job.id, job.venv) if venv in pythons}
    values = sorted({job.env[name] for job in alike for name in job.spec.paths})
    paths = {f"RIGRUN_PATH_{number}": value for number, value in enumerate(values)}
    tests = {f"type -P {shlex.quote(name)} >/dev/null": f"no program {name}" for name in sorted(programs)}
    tests |= {f"test -r {shlex.quote(path)}": f"cannot read {path}" for path in values}
    lines = [f"{test} || {{ echo {shlex.quote(lack)}; status=1; }}" for test, lack in tests.items()]
    spec = replace(
        first.spec.placement,
        run="\n".join(["status=0", *lines, ': >probe; : >"$JOB_DIR/probe"; exit $status']),
        # A scheduler may refuse a size or a time, so it is asked for the real ones.
        devices=first.spec.devices if is_batch else min(first.spec.devices, 1),
        exclusive=first.spec.exclusive and is_batch,
        login=_is_for_login(first),
        secrets=first.spec.secrets,
        paths=tuple(paths),
    )
    env = first.env | paths | {WANTED: "1"}
    return Job(id=first.id, suite=first.suite, name=first.name, spec=spec, cluster=first.cluster, env=env)


class _Deadline(Progress):
    """Prints only what holds a job up, and raises when the time is up."""

    def __init__(self, run: Run, jobs: Sequence[Job], wait: float) -> None:
        super().__init__(run, jobs, Path())  # it counts no tests
        self._end = time.monotonic() + wait

    def show(self, line: str, status: str = "") -> None:
        say(f"  ...   {'job':8} {line}")

    def started(self, job: Job, attempt: Attempt, *, adopted: bool = False) -> None:
        pass

    def finished(self, job: Job, result: JobResult) -> None:
        pass

    def refresh(self) -> float:
        if time.monotonic() >= self._end:
            raise TimeoutError
        return self._end


def _run(plan: Plan, site: Site, folder: Path, wait: float) -> tuple[list[JobResult], Sequence[BadHardware]]:
    """However it ends, nothing of it stays on the cluster."""
    sites = {site.host.name: site}
    run = Run(id=site.run.id, suites=tuple(plan.suites), rehearsal=False, started=time.time())
    request = Request(suites=run.suites, program="invoke", history=False)
    progress = _Deadline(run, plan.jobs, wait)
    with contextlib.closing(Journal(folder)) as journal:
        journal.record(opening_event(run, request, plan, sites))
        try:
            with contextlib.suppress(TimeoutError):
                Driver(journal, stage(plan, sites, rebuild_venvs=False), sites, progress).run()
        finally:
            ignore_signals()
            if leftovers := try_to_stop([site.run], LONGEST_STOP):
                say("\n".join(leftovers))
            else:
                site.run.close(keep_trees=False)
    late = f"it has not ended after {span(wait)}. Allow more with --wait, or do without with --no-probe."
    state = journal.state
    results = [state.results.get(job.id) or replace(state.blank_result(job), message=late) for job in plan.jobs]
    return results, state.hardware.bad()


def _describe(result: JobResult, folder: Path) -> str:
    lines = read_text(f"{folder}/{result.log}").splitlines()[-12:] if result.log else []
    where = f" on {result.host}" if result.host else ""
    heading = f"the probe of {result.suite}/{result.name}{where}: {result.message}"
    return "\n  ".join([heading, *filter(str.strip, lines)])
