"""Describes jobs for a cluster's driver before their needs have run."""

from msgspec.structs import replace

from rigrun.execute.attempt import Attempt, attempt_folder
from rigrun.execute.describe import describe
from rigrun.execute.launch import Need
from rigrun.judge.quarantine import covered_tests, in_force, naming_job
from rigrun.node.detached.plan import NUMBER, TAG, VARIANT, Expected, Left, Task, blank
from rigrun.node.record import Record
from rigrun.plan.job import Job
from rigrun.plan.shards import all_shards
from rigrun.results import Reason
from rigrun.run.gathering import counted_needs
from rigrun.run.launches import Launches
from rigrun.run.settling import allowance


class Tasks(Launches):
    def task(self, job: Job) -> tuple[Task, Attempt]:
        """With what all its attempts share."""
        state, ways = self._journal.state, {}
        is_listed = naming_job(in_force(state.run.quarantine), state.blank_result(job))
        may_be_excused = job.spec.has_results and bool(covered_tests(state.run.quarantine, job.suite, job.name))
        for is_batch in (way for way in (False, True) if self.is_batch(job) in (None, way)):
            launch = self.next(job, is_batch=is_batch)
            watch = launch.site.run.watch_for(job, launch.attempt, self._journal.folder)
            ways[is_batch] = watch._replace(job=describe(launch))
        task = Task(
            id=job.id,
            demand=job.demand,
            given=[need.id for need in self._retention.given[job.id]],
            counted={self._failures(it): it for it in counted_needs(job, state.jobs).values()},
            number=launch.attempt.number,
            direct=ways.get(False),
            batch=ways.get(True),
            retries=self._retries(job),
            ends_run=state.planned.request.fail_fast and not (is_listed or may_be_excused),
            expected=self._expected(job),
            may_be_excused=may_be_excused,
            has_effects=not (job.spec.has_results or job.spec.cache or job.builds),
        )
        return task, launch.attempt

    def left_by(self, job: Job) -> Left:
        """Of one that has its result already."""
        state = self._journal.state
        record = self._journal.record_of(job) if job.id in state.latest else Record()
        return Left(super()._files(job), record, state.results[job.id].went_wrong)

    def _expected(self, job: Job) -> Expected | None:
        if job.spec.reader or job.has_chosen_tests:
            return None
        count = self._journal.state.planned.history.test_counts.get(job.id)
        held_to = count.level - count.margin if count and count.level else 0
        shards = all_shards(job)
        return Expected(job.spec.junit, bool(job.spec.pytest), shards, max(held_to, int(job.spec.has_results)))

    def _retries(self, job: Job) -> dict[str, list[int]]:
        state, node = self._journal.state, "any" if self._sites[job.cluster].host.cluster.batch else ""
        unplaced = state.blank_result(job)
        both = unplaced, replace(unplaced, node=node, devices=("any",) * job.spec.whole_devices)
        table = {it.value: [allowance(state, job, replace(result, reason=it)) for result in both] for it in Reason}
        return {reason: allowed for reason, allowed in table.items() if any(allowed)}

    def _place(self, job: Job) -> tuple[str, str]:
        return TAG, attempt_folder(job, NUMBER)

    def _variant(self, job: Job) -> str:
        return VARIANT

    def _need(self, need: Job) -> Need:
        return Need(need, blank("work", need.id), self._files(need))

    def _files(self, need: Job) -> str:
        return blank("files", need.id)

    def _failures(self, needs: list[str]) -> str:
        return blank("failures", needs[0])
