"""`invoke bisect`, from the question to the answer."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from rigrun.console.text import REHEARSAL, say, short
from rigrun.errors import UserError
from rigrun.execute.signals import Interrupted, handling_signals
from rigrun.load.cluster import default_cluster
from rigrun.load.project import project_folder
from rigrun.load.suite import Suite
from rigrun.node.wording import few, plural
from rigrun.plan.job import Job, digest
from rigrun.plan.select import matching
from rigrun.run.planning import Plan, make_plan
from rigrun.run.request import Request
from rigrun.stage.mirror import WHOLE_HISTORY, Mirror

from .answer import Answer, answer_of, describe, levels_line, probe_line
from .commits import Commits
from .probes import Probes, cancel_latest
from .record import Question, Record, open_record
from .search import RefusalError, Search

BISECTIONS = ".rigrun/bisections"
Program = Literal["invoke", "rigrun"]


def bisect(question: Question, program: Program, out: str | None, *, json: bool) -> bool:
    """True if one commit was found beyond doubt."""
    question = replace(question, cluster=question.cluster or default_cluster())
    folder = (
        Path(out) if out else project_folder() / BISECTIONS / f"{question.suite}-{digest(question)[:8]}"
    ).resolve()
    os.environ.pop("GITHUB_STEP_SUMMARY", None)  # probes are meant to fail
    with contextlib.redirect_stdout(sys.stderr if json else sys.stdout):
        try:
            with handling_signals():
                answer = _bisect(question, program, folder)
        except Interrupted as signal:
            say(f"Stopped by {signal}. The same command resumes.")
            return False
    say(msgspec.json.encode(answer).decode() if json else describe(answer))
    return bool(answer.commit) and answer.clear


def _bisect(question: Question, program: Program, folder: Path) -> Answer:
    request = Request(
        suites=(question.suite,),
        program=program,
        cluster=question.cluster,
        only=(question.only,),
        sources={question.source: f"@{question.bad}"},
        rehearse=question.rehearse,
        arguments=question.arguments,
        history=False,
    )
    plan = make_plan(request)
    job, mirror = _the_job(plan, question), _the_mirror(plan, question)
    with open_record(folder, question) as earlier:
        record = earlier
        try:
            record = _continued(earlier, _plan_digest(plan, question), mirror, folder)
            commits = Commits(mirror, record.good, record.bad, folder)
            say(f"Bisecting {plural(len(commits.age), 'commit')} with {job.whole_name}, in {short(folder)}")
            if record.probes:
                say(f"Resuming after {plural(len(record.probes), 'probe')}.")
            answer = _search(commits, Probes(folder, record, request, job.whole_name, mirror), job, question.metric)
        except Interrupted:
            cancel_latest(record, folder)
            raise
        except RefusalError:
            Record(question=question).save(folder)  # once the cause is mended, these probes say nothing
            raise
        replace(record, answered=True).save(folder)
        return answer


def _search(commits: Commits, probes: Probes, job: Job, metric: str | None) -> Answer:
    if job.rehearsal:
        say(REHEARSAL)
    probes.load_earlier()
    search = Search(commits, probes, lambda search, probe: say(probe_line(search, probe)))
    search.check_ends(job.spec.directions, metric)
    if search.levels:
        say(levels_line(search.levels))
    return answer_of(search.narrow(), search, commits, probes.done, job.rehearsal)


def _continued(record: Record, plan: str, mirror: Mirror, folder: Path) -> Record:
    """A branch given as an end stays where it was, until there is an answer."""
    question = record.question
    is_going = record.probes and record.plan == plan and not record.answered
    refs = (record.good, record.bad) if is_going else (question.good, question.bad)
    good, bad = (mirror.fetch(ref, WHOLE_HISTORY) for ref in refs)
    if (record.plan, record.good, record.bad) == (plan, good, bad):
        return record
    if record.probes:
        say(f"{'The suite has changed' if record.plan != plan else 'An end has moved'}, so the bisection starts anew.")
        cancel_latest(record, folder)
    return Record(question=question, plan=plan, good=good, bad=bad)


def _the_job(plan: Plan, question: Question) -> Job:
    job, *others = jobs = [
        it for it in matching(plan.jobs, question.only, "--only") if not it.shard or it.shard.number == 1
    ]
    if others:
        raise UserError(f"--only '{question.only}' fits {few([job.name for job in jobs])}. A bisection needs one job.")
    if job.skip:
        raise UserError(f"{job.name} is skipped: {job.skip}")
    if question.metric and not job.spec.reader:
        raise UserError(f"{job.name} has no 'reader', so it reports no metric.")
    return job


def _the_mirror(plan: Plan, question: Question) -> Mirror:
    suite, name = plan.suites[question.suite], question.source
    source = suite.spec.sources[suite.spec.sources[name].like or name]
    if source.path:
        raise UserError(f"source '{name}' is a plain folder, so it has no commits.")
    if not suite.code and name not in _used_sources(plan, suite):  # a suite's code may make jobs from any source
        raise UserError(f"neither {question.only} nor what it needs uses the source '{name}'.")
    return Mirror(source.url)


def _used_sources(plan: Plan, suite: Suite) -> set[str]:
    return suite.spec.with_parts(name for job in plan.jobs for name in (job.spec.source, *job.spec.uses))


def _plan_digest(plan: Plan, question: Question) -> str:
    suite = plan.suites[question.suite]
    stated = {name: repr(suite.spec.sources[name]) for name in _used_sources(plan, suite)}
    has_files = any("SUITE_DIR" in command for job in plan.jobs for command in job.spec.commands)
    return digest([plan.jobs, stated, has_files and plan.sources.files(suite).key])
