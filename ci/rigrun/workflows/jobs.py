"""A workflow as GitHub reads it: triggers, then approval, the suites, the report and deployment."""

import math
import re
from typing import Any

import msgspec

from rigrun.load.ci import Deploy, PullRequest, Push, Workflow
from rigrun.workflows import paths, steps
from rigrun.workflows.gather import PATHS_JOB, Member
from rigrun.workflows.steps import FORK, PUBLISH_TOKEN, READ_TOKEN, Home, expression, literal, script

Job = dict[str, Any]

_INPUTS = {
    "arguments": "The suite's arguments. Quotes group words, and nothing is expanded.",
    "title": "A name for this run",
    "ref": "The branch, tag or commit to test",
}
_NOT_A_FORKS_SCHEDULE = "(github.event_name != 'schedule' || !github.event.repository.fork)"
_UPLOADED = {"artifact": expression("steps.upload.outputs.artifact-id")}


def describe(name: str, members: list[Member], home: Home | None) -> dict[str, Any]:
    workflow = members[0].ci.workflow
    titles = [f"inputs.{title}" for title in (workflow.inputs.title, workflow.inputs.arguments) if title]
    concurrency = workflow.concurrency
    return {
        "name": name,
        "run-name": expression(" || ".join(titles)) if titles else None,
        "on": _triggers(workflow, members),
        "permissions": {},
        "concurrency": concurrency and {"group": concurrency.group, "cancel-in-progress": concurrency.cancel},
        "defaults": {"run": {"shell": "bash"}},
        "jobs": _filtered(name, workflow, _jobs(workflow, members, home)),
    }


def _triggers(workflow: Workflow, members: list[Member]) -> dict[str, Any]:
    inputs = {
        name: {"description": _INPUTS[purpose], "required": purpose == "arguments", "type": "string"}
        for purpose, name in msgspec.to_builtins(workflow.inputs).items()
    }
    triggers: dict[str, Any] = {"workflow_dispatch": {"inputs": inputs or None}}
    if workflow.callable:
        secrets = [*(name for member in members for name in member.secrets), READ_TOKEN, PUBLISH_TOKEN]
        triggers["workflow_call"] = {"inputs": inputs or None, "secrets": {it: {"required": False} for it in secrets}}
    requests = workflow.pull_request and PullRequest(branches=workflow.pull_request.branches)
    events = {"push": workflow.push, "pull_request": requests}
    for event, filters in (events | {"merge_group": workflow.merge_group, "release": workflow.release}).items():
        if filters:
            triggers[event] = {key.replace("_", "-"): value for key, value in msgspec.to_builtins(filters).items()}
    return triggers | {"schedule": [{"cron": cron} for cron in workflow.schedule] or None}


def _jobs(workflow: Workflow, members: list[Member], home: Home | None) -> dict[str, Job]:
    always = [_NOT_A_FORKS_SCHEDULE] if workflow.schedule else []
    approval = {"approve": _approve()} if workflow.pull_request or workflow.callable else {}
    allowed = [*always, *(f"(!{FORK} || {_passed(job)})" for job in approval)]
    firsts = {m.first_job: _suite(m, home, [*approval], allowed, m.ci.first) for m in members if m.ci.first}
    ready = [*allowed, *map(_passed, firsts)]
    suites = {m.name: _suite(m, home, [*approval, *firsts, *m.ci.after], ready) for m in members}
    jobs = approval | firsts | suites | {"report": _report(workflow, list(suites), home, always)}
    return jobs | {"deploy": _deploy(workflow.deploy, members, home)} if workflow.deploy else jobs


def _filtered(name: str, workflow: Workflow, jobs: dict[str, Job]) -> dict[str, Job]:
    """If no changed file counts, all jobs are skipped, which satisfies a required check."""
    filters = workflow.pull_request
    if not (filters and (filters.paths or filters.paths_ignore)):
        return jobs
    for job in jobs.values():
        condition = job["if"].removeprefix("${{ ").removesuffix(" }}")
        job["needs"] = [PATHS_JOB, *(job["needs"] or ())]
        job["if"] = expression(f"{condition} && needs.{PATHS_JOB}.outputs.skip != 'true'")
    is_not_called = [f"github.workflow == {literal(name)}"] if workflow.callable else []
    job = _job(workflow.report_runner, [], ["github.event_name == 'pull_request'", *is_not_called], 10)
    return {PATHS_JOB: job | {"outputs": paths.OUTPUTS, "steps": paths.steps(filters)}} | jobs


def _passed(job: str) -> str:
    return f"needs.{job}.result == 'success'"


def _job(runner: tuple[str, ...], needs: list[str], conditions: list[str], minutes: int) -> Job:
    return {
        "needs": needs or None,
        "if": expression(" && ".join(conditions)),
        "runs-on": runner if len(runner) > 1 else runner[0],
        "timeout-minutes": minutes,
        "permissions": {"contents": "read"},
    }


def _expecting(suites: list[str]) -> list[str]:
    return [word for suite in suites for word in ("--expect", suite)]


def _approve() -> Job:
    step = {"name": "Check the approval", "env": {"GH_TOKEN": expression("github.token")}, "run": script("approved")}
    job = _job(("ubuntu-24.04",), [], ["!cancelled()", FORK], 5)
    return job | {"permissions": {"actions": "read"}, "environment": "hardware", "steps": [step]}


def _suite(member: Member, home: Home | None, needs: list[str], ready: list[str], only: tuple[str, ...] = ()) -> Job:
    ci = member.ci
    return _job(ci.runner, needs, ["!cancelled()", *ready], math.ceil(ci.timeout / 60)) | {
        "outputs": _UPLOADED,
        "steps": [
            *steps.set_up(ci.workflow, home, member),
            steps.restore_history(),
            steps.session(member, home, only),
            {"name": "Cancel leftovers", "if": "always()", "run": script("leftovers")},
            steps.rename("escape", "run"),
            steps.upload(member.first_job if only else member.name, "run"),
        ],
    }


def _report(workflow: Workflow, suites: list[str], home: Home | None, conditions: list[str]) -> Job:
    """It runs whatever happened, since GitHub counts a skipped job as passed."""
    folders = '--junit "$RUNNER_TEMP/runs" --out "$RUNNER_TEMP/report"'
    publishing = {
        "RESULTS": expression("vars.RIGRUN_RESULTS"),
        "UNTRUSTED": expression(f"{FORK} || github.secret_source == 'Dependabot'"),
        PUBLISH_TOKEN: steps.secret(PUBLISH_TOKEN),
    }
    return _job(workflow.report_runner, suites, ["always()", *conditions], 60) | {
        "outputs": _UPLOADED,
        "steps": [
            *steps.set_up(workflow, home),
            *(steps.download(suite, f"runs/{suite}") for suite in suites),
            steps.rename("restore", "runs"),
            {"name": "Merge the runs", "run": steps.call("report", *_expecting(suites), tail=folders)},
            steps.upload("report", "report"),
            {"name": "Publish", "if": "always()", "env": publishing, "run": script("publish")},
            {
                "name": "Fail if a job did",
                "if": expression(f"!({' && '.join(map(_passed, suites))})"),
                "run": script("failed"),
            },
        ],
    }


def _takes_tags(push: Push, prefix: str) -> bool:
    starts = [re.split(r"[*?+\[]", pattern)[0] for pattern in push.tags]
    return any(it.startswith(prefix) or prefix.startswith(it) for it in starts) if starts else not push.branches


def _deploy(deploy: Deploy, members: list[Member], home: Home | None) -> Job:
    member = members[0]
    tagged = f"startsWith(github.ref, {literal('refs/tags/' + deploy.prefix)})"
    push, release = member.ci.workflow.push, member.ci.workflow.release
    is_also_pushed = release and push and _takes_tags(push, deploy.prefix)  # the tag must be deployed once
    only_if = filter(None, [steps.upstream_if(member, home), "github.event_name != 'release'" * bool(is_also_pushed)])
    options = ["--cluster", deploy.cluster, "--source", str(member.ci.source), *_expecting([m.name for m in members])]
    evidence = '--tag "$GITHUB_REF_NAME" --run "$RUNNER_TEMP/report"'
    return _job(deploy.runner, ["report"], ["!cancelled()", _passed("report"), tagged, *only_if], 90) | {
        "steps": [
            *steps.set_up(member.ci.workflow, home, member),
            steps.download("report", "report"),
            {"name": "Deploy", "env": steps.git_tokens(), "run": steps.call("deploy", *options, tail=evidence)},
        ]
    }
