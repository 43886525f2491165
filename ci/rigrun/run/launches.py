"""Settles all that an attempt is given, from what the run knows by now."""

from collections.abc import Mapping

from msgspec.structs import replace

from rigrun.execute.attempt import Attempt, attempt_folder, attempt_tag
from rigrun.execute.keys import Inputs
from rigrun.execute.launch import Launch, Need
from rigrun.execute.packing import Packing
from rigrun.execute.site import Site
from rigrun.node.record import variant_of
from rigrun.plan.job import Job, given_needs
from rigrun.run.gathering import counted_needs, files_of, gathered_files
from rigrun.run.journal import Journal
from rigrun.run.placement import Placement
from rigrun.run.pytest_settings import pytest_settings
from rigrun.run.retention import Retention
from rigrun.run.staging import Staging


class Launches:
    def __init__(
        self, journal: Journal, staging: Staging, sites: Mapping[str, Site], retention: Retention, placement: Placement
    ) -> None:
        self._journal = journal
        self._staging = staging
        self._sites = sites
        self._retention = retention
        self._placement = placement
        self._packing = Packing(journal.state.planned.jobs, sites, journal.state.planned.request.jobs)

    def is_batch(self, job: Job) -> bool | None:
        """None for a job whose work the login node may find done, which spares it the queue."""
        # A plain venv is built on the login node, which is the likelier to reach a package index.
        if not self._sites[job.cluster].host.cluster.batch or job.spec.login or (job.builds and not job.spec.run):
            return False
        return None if job.imports_image or (job.spec.cache and not job.spec.image) else True

    def next(self, job: Job, *, is_batch: bool) -> Launch:
        journal = self._journal
        tag, folder = self._place(job)
        attempt = Attempt(
            job=job.id,
            number=journal.state.next_number(job),
            tag=tag,
            key=self._staging.keys[job.id],
            folder=folder,
            is_batch=is_batch,
            variant=self._variant(job),
            surroundings=self._staging.surroundings[job.id],
            share=self._placement.share(job),
            has_record=True,
        )
        inputs = self._staging.inputs[job.id]
        if not (job.baseline and inputs.baseline):
            return self._launch(job, attempt, inputs)
        own = replace(job, needs=tuple(need for need in job.needs if not journal.state.jobs[need].is_baseline))
        baseline = self._launch(job.baseline.job, attempt, inputs.baseline)
        return replace(self._launch(own, attempt, inputs), baseline=baseline)

    def _launch(self, job: Job, attempt: Attempt, inputs: Inputs) -> Launch:
        journal, site = self._journal, self._sites[job.cluster]
        return Launch(
            job=job,
            attempt=attempt,
            site=site,
            folder=site.run.folder_of(attempt, journal.folder),
            inputs=inputs,
            needs={need.id: self._need(need) for need in given_needs(job, journal.state.jobs)},
            gathered=gathered_files(job, journal.state.jobs, self._files),
            failures={name: self._failures(it) for name, it in counted_needs(job, journal.state.jobs).items()},
            pytest=pytest_settings(journal, job, attempt.key),
            keep=self._retention.is_needed(job) or job.spec.cache,
            avoid=self._placement.avoid(journal.state.jobs[attempt.job]),
            may_be_fork=journal.state.may_be_fork,
            withheld=self._staging.withheld,
            pack=self._packing.pack_for(job, attempt.share, journal.state.results),
        )

    # The rest is known only once an attempt's needs have ended. A detached run leaves blanks there.

    def _place(self, job: Job) -> tuple[str, str]:
        """Its tag and its folder."""
        state = self._journal.state
        return attempt_tag(state.run.id, state.launches), attempt_folder(job, state.next_number(job))

    def _variant(self, job: Job) -> str:
        given = self._retention.given[job.id]
        return variant_of({job.as_keyed(need.id): self._journal.record_of(need) for need in given})

    def _need(self, need: Job) -> Need:
        return self._journal.need(need, self._sites[need.cluster])

    def _files(self, need: Job) -> str:
        return files_of(need, self._journal, self._sites[need.cluster])

    def _failures(self, needs: list[str]) -> str:
        return str(sum(self._journal.state.results[need].went_wrong for need in needs))
