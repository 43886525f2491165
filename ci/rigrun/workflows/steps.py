"""The steps that jobs are made of. Whatever an event says reaches a script only as a variable."""

import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from rigrun.errors import UserError
from rigrun.hosts.process import GIT_TOKENS
from rigrun.load.ci import Workflow
from rigrun.workflows.gather import Member

Step = dict[str, Any]

ACTIONS = {
    "checkout": "actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2",
    "upload": "actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0",
    "download": "actions/download-artifact@70fc10c6e5e1ce46ad2ea6f2b72d43f7d47b13c3 # v8.0.0",
}
FORK = "(github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository)"
READ_TOKEN, PUBLISH_TOKEN = "RIGRUN_READ_TOKEN", "RIGRUN_PUBLISH_TOKEN"
_TEMP = "${{ runner.temp }}"
_SCRIPTS = Path(__file__).with_name("scripts")


class Home(NamedTuple):
    """The repository that holds the suites, when the workflow lives in another."""

    repository: str
    commit: str


def parse_home(text: str) -> Home:
    if not (found := re.fullmatch(r"([\w.-]+/[\w.-]+)@([0-9a-fA-F]{40})", text)):
        raise UserError(f"--suites-from takes OWNER/NAME@COMMIT, with all 40 digits of the commit, not '{text}'.")
    return Home(found[1], found[2].lower())


def expression(text: str) -> str:
    return "${{ " + text + " }}"


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def secret(name: str) -> str:
    """GitHub itself gives a fork's pull request secrets under some settings, and through some callers."""
    return expression(f"!{FORK} && secrets.{name} || ''")


def upstream_if(member: Member, home: Home | None) -> str | None:
    """The condition on which the event's commit is one of the source under test. None if it always is."""
    if home or member.ci.workflow.install or member.ci.source in member.own_sources:
        return None
    url = member.spec.sources[str(member.ci.source)].url.rstrip("/").removesuffix(".git")
    return f"github.repository == {literal('/'.join(re.split('[:/]', url)[-2:]))}"


def script(name: str) -> str:
    return (_SCRIPTS / f"{name}.sh").read_text().partition("\n")[2]  # its first line is for shellcheck


def call(*words: str, tail: str) -> str:
    """A line that calls rigrun with fixed words, and then with shell text."""
    return f'"$RUNNER_TEMP"/rigrun/bin/rigrun {shlex.join(words)} {tail}\n'


def git_tokens() -> dict[str, str]:
    """The job's own token reads only the workflow's repository."""
    return {GIT_TOKENS: f"{expression('github.token')} {secret(READ_TOKEN)}"}


def set_up(workflow: Workflow, home: Home | None, member: Member | None = None) -> list[Step]:
    """Gets the suites and installs rigrun. Unless it is to run a `member`, a pull request gets those of its base."""
    place: Step = {} if member else {"ref": expression("github.event.pull_request.base.sha || github.sha")}
    if home:
        token = expression(f"!{FORK} && secrets.{READ_TOKEN} || github.token")
        place = {"repository": home.repository, "ref": home.commit, "token": token}
    branches = []
    if own := member and next(iter(member.own_sources.values()), None):
        attributes = own / ".gitattributes"
        place |= {"fetch-depth": 0, "lfs": (attributes.is_file() and b"filter=lfs" in attributes.read_bytes()) or None}
        env = {"DEFAULT_BRANCH": "" if home else expression("github.event.repository.default_branch")}
        branches = [{"name": "Name the branches", "env": env, "run": script("branches")}]
    return [
        {"name": "Get the suites", "uses": ACTIONS["checkout"], "with": {**place, "persist-credentials": False}},
        *branches,
        {"name": "Install rigrun", "run": script("venv") + (workflow.install or script("install"))},
    ]


def rename(how: str, folder: str) -> Step:
    run = f'"$RUNNER_TEMP"/rigrun/bin/python -Im rigrun.workflows.artifacts {how} "$RUNNER_TEMP/{folder}"\n'
    return {"name": f"{how.capitalize()} file names", "if": "always()", "run": run}


def restore_history() -> Step:
    env = {"RESULTS": expression("vars.RIGRUN_RESULTS"), PUBLISH_TOKEN: secret(READ_TOKEN)}
    return {"name": "Restore history", "env": env, "run": script("history")}


def session(member: Member, home: Home | None, only: tuple[str, ...]) -> Step:
    ci, inputs = member.ci, member.ci.workflow.inputs
    env = {name: expression(f"vars.{name}") for name in ci.variables} | {name: secret(name) for name in member.secrets}
    env |= git_tokens()
    options = [*(["--cluster", ci.cluster] if ci.cluster else []), "--no-rehearse"]
    options += [word for name, ref in ci.refs.items() if name != ci.source for word in ("--source", f"{name}=@{ref}")]
    options += [word for job in only for word in ("--only", job)]
    before, words = "", [shlex.join([member.name, "--", *options]), '--out "$RUNNER_TEMP/run"']
    if ci.source:
        if home and member.spec.sources[ci.source].working_tree:
            raise member.refuse("it tests the repository that holds it, so its workflow takes no --suites-from.")
        condition = upstream_if(member, home)
        env |= {
            "SOURCE": ci.source,
            "UPSTREAM": expression(condition) if condition else "true",
            "HEAD_SHA": expression("github.event.pull_request.head.sha"),
            "BASE_REF": expression("github.event.pull_request.base.ref || github.event.merge_group.base_ref"),
        }
        env |= {"FOLLOW_BASE": "/".join(ci.follow_base)} if ci.follow_base else {}
        asked = [f"inputs.{inputs.ref}"] if inputs.ref else []
        if condition and ci.source in ci.refs:
            asked.append(f"!({condition}) && {literal(ci.refs[ci.source])} || ''")
        env |= {"ASKED_REF": expression(" || ".join(asked))} if asked else {}
        before += script("sources") + script("against") * (ci.against and not only)  # `first` jobs are only a check
        words.append('"${sources[@]}"')
    if ci.arguments or inputs.arguments:
        words.append(shlex.join(["--", *ci.arguments]))  # so that no input can be an option of rigrun's
    if inputs.arguments:
        env["TYPED"] = expression(f"inputs.{inputs.arguments}")
        before += script("words")
        words.append('"${words[@]}"')
    # GitHub's cancel signals go to the step's first process alone.
    run = f'{before}exec "$RUNNER_TEMP"/rigrun/bin/nox -s {" ".join(words)}\n'
    return {"name": f"Run {member.name}", "env": env, "run": run}


def upload(name: str, folder: str) -> Step:
    """No other job, attempt or call of the workflow has this name, so none can stand in for it."""
    place = {"name": f"{name}-{expression('job.check_run_id')}", "path": f"{_TEMP}/{folder}"}
    return {"name": f"Upload the {folder}", "id": "upload", "if": "always()", "uses": ACTIONS["upload"], "with": place}


def download(job: str, folder: str) -> Step:
    artifact = f"needs.{job}.outputs.artifact"
    return {
        "name": f"Download {job}",
        "if": artifact,  # with no id, the action would take every artifact
        "continue-on-error": True,  # the next steps name what is missing
        "uses": ACTIONS["download"],
        "with": {"artifact-ids": expression(artifact), "path": f"{_TEMP}/{folder}", "merge-multiple": True},
    }
