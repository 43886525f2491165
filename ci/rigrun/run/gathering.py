"""What a job is told of the jobs that it follows without sharing their trees: a matrix, or those in `after`."""

from collections import Counter
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from rigrun.execute.site import Site
from rigrun.plan.job import Job, gathered_needs, path_variable
from rigrun.run.journal import Journal


def gathered_files(job: Job, jobs: Mapping[str, Job], files: Callable[[Job], str]) -> dict[str, str]:
    """By `VARIABLE` or `VARIABLE/instance`, the folder to copy there."""
    needs = gathered_needs(job, jobs)
    instances = Counter(need.declared_name for need in needs)

    def place(need: Job) -> str:
        variable = path_variable("FILES", need.declared_name)
        folder = replace(need, name=job.as_keyed(need.name)).folder
        is_one_of_several = instances[need.declared_name] > 1 or need.matrix.keys() - job.matrix.keys()
        return f"{variable}/{folder.partition('/')[2]}" if is_one_of_several else variable

    return {place(need): files(need) for need in needs}


def files_of(need: Job, journal: Journal, site: Site) -> str:
    """Empty for a job that never began."""
    result = journal.state.results[need.id]
    if result.status == "passed":
        return journal.need(need, site).files
    return f"{site.run.folder_of(journal.state.latest[need.id], journal.folder)}/files" if result.started else ""


def counted_needs(job: Job, jobs: Mapping[str, Job]) -> dict[str, list[str]]:
    """The instances of each job in `after`, by the variable that says how many of them went wrong."""
    counted: dict[str, list[str]] = {}
    for need in job.after:
        counted.setdefault(path_variable("FAILED", jobs[need].declared_name), []).append(need)
    return counted
