"""What the pytest plug-in recorded of an attempt, and whether each test that was collected ran exactly once."""

from __future__ import annotations

import functools
from collections import Counter
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from rigrun.node.pytest_plugin.records import BAD, SESSIONS, Collection, Result, read_collection, read_results
from rigrun.node.wording import some


class Session(NamedTuple):
    """One pytest that the job started."""

    key: tuple[str, int]  # the digest of its tests, and how many sessions before it had the same
    collection: Collection
    results: dict[str, Result]  # with those that it took over from the attempt before
    repeated: list[str]

    @property
    def failed(self) -> list[str]:
        return [test for test, result in self.results.items() if result.status in BAD]

    @property
    def is_indivisible(self) -> bool:
        """Its failed tests might pass by themselves, though nothing was mended."""
        return self.collection.has_last_word or any(result.in_teardown for result in self.results.values())


class Recorded(NamedTuple):
    sessions: list[Session]
    uncollected: int  # sessions that ended before they knew their tests
    attempts: list[Path]  # the folders that the results come from


@functools.lru_cache(maxsize=32)
def read_recorded(attempt: Path) -> Recorded:
    """Of an attempt that has ended."""
    folders = sorted((attempt / SESSIONS).glob("[0-9]*"), key=lambda folder: (len(folder.name), folder.name))
    collections = {folder: collection for folder in folders if (collection := read_collection(str(folder)))}
    goes_on = any(collection.to_run is not None for collection in collections.values())
    before = read_recorded(attempt.with_name(str(int(attempt.name) - 1))) if goes_on else Recorded([], 0, [])
    earlier = {session.key: session.results for session in before.sessions}
    sessions: list[Session] = []
    for folder, collection in collections.items():
        key = collection.digest, sum(it.key[0] == collection.digest for it in sessions)
        ran = list(read_results(str(folder)))
        results = dict(ran)
        twice = (
            [test for test, n in Counter(test for test, _ in ran).items() if n > 1] if len(results) < len(ran) else []
        )
        if collection.to_run is not None:
            results = _after_retry(earlier.get(key, {}), results)
        sessions.append(Session(key, collection, results, twice))
    return Recorded(sessions, len(folders) - len(sessions), [*before.attempts, attempt])


def _after_retry(before: dict[str, Result], now: dict[str, Result]) -> dict[str, Result]:
    """Only a pass clears a failure, and the test is then flaky."""
    results = {**before, **now}
    for test in (test for test in now if test in before and before[test].status in BAD):
        if now[test].status == "passed":
            results[test] = before[test]._replace(status="flaky", seconds=now[test].seconds)
        elif now[test].status == "skipped":
            results[test] = before[test]
    return results


def gaps_in(recorded: Recorded) -> Iterator[str]:
    if recorded.uncollected:
        yield "pytest ended before it had collected its tests"
    for session in recorded.sessions:
        tests = session.collection.tests
        if broken := [name for name, result in session.collection.modules.items() if result[0] in BAD]:
            yield f"{some(broken, 1)} could not be collected"
        if missing := [test for test in tests if test not in session.results]:
            yield f"{len(missing):,} of the {len(tests):,} collected tests never ran: {some(missing, 1)}"
        if session.repeated:
            yield f"{some(session.repeated, 1)} ran more than once"
        if strays := sorted(session.results.keys() - tests):
            yield f"{some(strays, 1)} ran, but had not been collected"


def gap_between(shards: Sequence[Recorded]) -> str | None:
    """Each shard has run its own tests once. Together, they must have run all."""
    sessions = [{session.key: session.collection for session in shard.sessions} for shard in shards]
    for number, own in enumerate(sessions, 1):
        if own.keys() != sessions[0].keys():
            first, other = (sum(it.size for it in found.values()) for found in (sessions[0], own))
            return (
                f"shards 1 and {number} collected different tests ({first:,} and {other:,}), so some may not have run."
                " Every shard must start the same pytest commands, and get the same node ids"
            )
    for key, collection in sessions[0].items():
        tests = [test for own in sessions for test in own[key].tests]
        if not len(tests) == len(set(tests)) == collection.size:
            return f"its shards ran {len(tests):,} tests, {len(set(tests)):,} of them distinct, of {collection.size:,}"
    return None
