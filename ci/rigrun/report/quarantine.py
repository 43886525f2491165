"""Sets the failures that the quarantine covers apart, and says how each entry fared."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from rigrun.judge.junit.outcomes import OWN
from rigrun.judge.junit.read import Suite
from rigrun.judge.quarantine import covering_job, in_force, named_cases, naming_job
from rigrun.results import JobResult, KnownBad, Reason

from .model import Place, Quarantined, Test, hardware_label

TESTS_PER_ENTRY = 20
Streak = Callable[[KnownBad, set[Place]], int]  # the earlier runs in a row in which it did not fail there


class Cover(Struct, frozen=True):
    """What applies to one input."""

    entries: tuple[KnownBad, ...] = ()
    jobs: dict[Place, tuple[KnownBad, ...]] = {}  # that went wrong, and are covered as a whole

    @classmethod
    def of(cls, entries: Iterable[KnownBad], jobs: Iterable[JobResult] = ()) -> "Cover":
        entries = in_force(entries)
        return cls(entries, {place_of(job): found for job in jobs if entries and (found := covering_job(entries, job))})


def place_of(job: JobResult) -> Place:
    return Place(job.suite, hardware_label(job), job.name)


def is_covered(job: JobResult) -> bool:
    """As a whole."""
    return any(not entry.test for entry in job.quarantined)


class _Seen:
    def __init__(self) -> None:
        self.failed = self.passed = 0
        self.tests: list[Test] = []
        self.places: set[Place] = set()


class QuarantineTally:
    def __init__(self) -> None:
        self.cases = 0  # that went wrong, and are covered
        self.places: set[Place] = set()  # of those
        self._seen: dict[KnownBad, _Seen] = defaultdict(_Seen)

    def add(self, suite: Suite, place: Place, cover: Cover) -> set[int]:
        """Returns the indices of the cases that are covered."""
        if not cover.entries:
            return set()
        covering: dict[int, list[KnownBad]] = defaultdict(list)
        for index, naming in named_cases(cover.entries, suite, place.suite, place.job, range(len(suite.names))):
            outcome = suite.outcomes.get(index)
            if outcome and outcome.is_its_own:
                covering[index] += naming
            elif not outcome or outcome.status != "skipped":
                for seen in map(self._seen.__getitem__, naming):
                    seen.passed, seen.failed = seen.passed + (not outcome), seen.failed + bool(outcome)
                    seen.places.add(place)
        for index, outcome in suite.outcomes.items() if cover.jobs else ():
            is_job = not place.job and outcome.kind.startswith(OWN)
            found = cover.jobs.get(replace(place, job=suite.names[index]) if is_job else place)
            if found and outcome.went_wrong and outcome.kind != OWN + "unreadable":
                covering[index] += found
        for index, entries in covering.items():
            test = Test(suite.title(index), place, suite.seconds[index], suite.outcomes[index].headline)
            for seen in map(self._seen.__getitem__, entries):
                seen.failed += 1
                seen.tests += [test][: TESTS_PER_ENTRY - len(seen.tests)]
            self.places.add(place)
        self.cases += len(covering)
        return set(covering)

    def absorb(self, other: "QuarantineTally") -> None:
        self.cases += other.cases
        self.places |= other.places
        for entry, more in other._seen.items():
            seen = self._seen[entry]
            seen.failed, seen.passed = seen.failed + more.failed, seen.passed + more.passed
            seen.tests += more.tests[: TESTS_PER_ENTRY - len(seen.tests)]
            seen.places |= more.places

    def outcomes(
        self, entries: Iterable[KnownBad], jobs: Sequence[JobResult], streak: Streak | None
    ) -> list[Quarantined]:
        return [self._outcome(entry, jobs, streak) for entry in dict.fromkeys(entries)]

    def _outcome(self, entry: KnownBad, jobs: Sequence[JobResult], streak: Streak | None) -> Quarantined:
        seen, named = self._seen[entry], [job for job in jobs if naming_job([entry], job)]
        good = [job for job in named if job.status == "passed" and not job.flaky]
        passed, is_failing = seen.passed + len(good), seen.failed or any(job.flaky for job in named)
        outcome = Quarantined(
            entry.test, entry.job, entry.reason, entry.until, "not run", seen.failed, passed, seen.tests
        )
        if entry.has_expired or is_failing:
            return replace(outcome, state="expired" if entry.has_expired else "failing")
        if not passed:
            return outcome
        before = streak(entry, seen.places | set(map(place_of, good))) if streak else 0
        return replace(outcome, state="passing", passing_runs=before + 1)

    def cut_short(self, jobs: Iterable[JobResult]) -> list[JobResult]:
        """Jobs in which a quarantined test kept something else from being tried."""
        suspects = (job for job in jobs if job.unfinished and job.reason == Reason.TESTS and not is_covered(job))
        return [job for job in suspects if place_of(job) in self.places]
