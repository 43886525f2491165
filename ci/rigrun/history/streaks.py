"""For how long something in quarantine has been passing."""

import contextlib
from itertools import takewhile

from rigrun.errors import UserError
from rigrun.history.baselines import RECENT
from rigrun.history.entry import Entry, Subject
from rigrun.history.store import open_store
from rigrun.judge.quarantine import names_test
from rigrun.plan.shards import without_shard
from rigrun.report.model import Place
from rigrun.results import KnownBad, Reason


def passing_streak(run: str, known: KnownBad, places: set[Place]) -> int:
    """The mainline's runs in a row, before this one, in which it failed in none of these jobs."""

    def is_clear(entry: Entry) -> bool:
        if not known.test:
            return entry.status == "passed" and not entry.flaky
        titles = (*entry.failed_tests, *entry.flaky_tests)
        has_run = entry.status == "passed" or entry.reason == Reason.TESTS
        return has_run and not any(names_test(known, title) for title in titles)

    with contextlib.suppress(UserError), open_store() as store:  # recording the run tells what is wrong
        pasts = (store.entries(Subject(it.suite, without_shard(it.job), it.hardware), RECENT, but=run) for it in places)
        return min(len(list(takewhile(is_clear, reversed(past)))) for past in pasts)
    return 0
