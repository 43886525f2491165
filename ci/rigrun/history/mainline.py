"""Which runs may move a baseline: those of pins, and of branches' tips."""

import os

from msgspec.structs import replace

from rigrun.results import Run, SourceRecord


def suites_aside(run: Run) -> set[str]:
    return {source.suite for source in run.provenance.sources if source.origin not in ("pin", "branch")}


def with_ci_origin(source: SourceRecord) -> SourceRecord:
    """CI asks for a branch's tip by its hash, as the branch may move on while the job waits."""
    return replace(source, origin="branch") if source.origin == "ref" and source.commit == _tip_under_test() else source


def _tip_under_test() -> str | None:
    env = os.environ
    if env.get("GITHUB_EVENT_NAME") in ("push", "schedule", "workflow_dispatch"):
        return env.get("GITHUB_SHA") if env.get("GITHUB_REF", "").startswith("refs/heads/") else None
    return env.get("CI_COMMIT_SHA") if env.get("CI_COMMIT_BRANCH") else None  # GitLab
