"""What GitHub's or GitLab's variables say about the event that started a run."""

import os

from msgspec.structs import replace

from rigrun.results import SourceRecord


def is_for_pull_request() -> bool:
    """Even on the pins, such a run may test a changed suite."""
    return os.environ.get("GITHUB_EVENT_NAME", "").startswith("pull_request") or "CI_MERGE_REQUEST_ID" in os.environ


def with_ci_branch(source: SourceRecord) -> SourceRecord:
    """CI asks for a branch's tip by its hash, as the branch may move on while the job waits."""
    commit, branch = _tip_under_test()
    is_tip = source.origin == "ref" and source.commit == commit and branch
    return replace(source, origin="branch", ref=branch) if is_tip else source


def _tip_under_test() -> tuple[str | None, str | None]:
    env = os.environ
    if env.get("GITHUB_EVENT_NAME") in ("push", "schedule", "workflow_dispatch"):
        return env.get("GITHUB_SHA"), env.get("GITHUB_REF", "").partition("refs/heads/")[2]
    return env.get("CI_COMMIT_SHA"), env.get("CI_COMMIT_BRANCH")
