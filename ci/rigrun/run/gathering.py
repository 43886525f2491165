"""What a job is told of the jobs that it follows without sharing their trees: a matrix, or those in `after`."""

from collections import Counter

from msgspec.structs import replace

from rigrun.execute.site import Site
from rigrun.plan.job import Job, gathered_needs, path_variable
from rigrun.run.journal import Journal, State


def gathered_files(job: Job, journal: Journal, site: Site) -> dict[str, str]:
    """By `VARIABLE` or `VARIABLE/instance`, the folder to copy there."""
    needs = gathered_needs(job, journal.state.jobs)
    instances = Counter(need.declared_name for need in needs)

    def place(need: Job) -> str:
        variable = path_variable("FILES", need.declared_name)
        folder = replace(need, name=job.as_keyed(need.name)).folder
        return f"{variable}/{folder.partition('/')[2]}" if instances[need.declared_name] > 1 else variable

    return {place(need): _files_of(need, journal, site) for need in needs}


def _files_of(need: Job, journal: Journal, site: Site) -> str:
    """Empty for a job that never began."""
    result = journal.state.results[need.id]
    if result.status == "passed":
        return journal.need(need, site).files
    return f"{site.run.folder_of(journal.state.latest[need.id], journal.folder)}/files" if result.started else ""


def count_failures(job: Job, state: State) -> dict[str, str]:
    """By variable, how many instances of each job in `after` went wrong."""
    counts: Counter[str] = Counter()
    for need in job.after:
        has_failed = state.results[need].status in ("failed", "errored")
        counts[path_variable("FAILED", state.jobs[need].declared_name)] += has_failed
    return {variable: str(count) for variable, count in counts.items()}
