"""What GitHub's or GitLab's variables say about the event that started a run."""

import contextlib
import json
import os
from pathlib import Path

from msgspec.structs import replace

from rigrun.results import SourceRecord


def is_for_pull_request() -> bool:
    """Or for a merge queue. Even on the pins, such a run may test a changed suite."""
    event = os.environ.get("GITHUB_EVENT_NAME", "")
    return event.startswith(("pull_request", "merge_group")) or "CI_MERGE_REQUEST_ID" in os.environ


def is_own_pull_request() -> bool:
    """Whether it certainly does not come from a fork."""
    env = os.environ
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if "CI_MERGE_REQUEST_ID" in env:
            return env["CI_MERGE_REQUEST_SOURCE_PROJECT_ID"] == env["CI_MERGE_REQUEST_PROJECT_ID"]
        request = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
        return bool(request["head"]["repo"]["full_name"] == request["base"]["repo"]["full_name"])
    return False


def with_ci_branch(source: SourceRecord) -> SourceRecord:
    """CI asks for a branch's tip by its hash, as the branch may move on while the job waits."""
    commit, branch = _tip_under_test()
    is_tip = source.origin in ("ref", "working-tree") and source.commit == commit and branch and not source.changes
    return replace(source, origin="branch", ref=branch) if is_tip else source


def default_branch_by_commit() -> dict[str | None, str]:
    """CI's checkout does not know its repository's default branch, but CI does. It is for the commit under test."""
    env = os.environ
    name = env.get("CI_DEFAULT_BRANCH")
    if env.get("GITHUB_EVENT_NAME") == "schedule":  # these run nowhere else
        name = _tip_under_test()[1]
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        name = json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes())["repository"]["default_branch"]
    commit = env.get("GITHUB_SHA") or env.get("CI_COMMIT_SHA")
    return {commit: name} if commit and name else {}


def _tip_under_test() -> tuple[str | None, str | None]:
    env = os.environ
    if env.get("GITHUB_EVENT_NAME") in ("push", "schedule", "workflow_dispatch"):
        return env.get("GITHUB_SHA"), env.get("GITHUB_REF", "").partition("refs/heads/")[2]
    return env.get("CI_COMMIT_SHA"), env.get("CI_COMMIT_BRANCH")
