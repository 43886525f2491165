"""Continues the series that release 0.1 recorded under a coarser hardware label, such as `h100` for `h100-pcie`."""

from rigrun.history.entry import Entry, Subject
from rigrun.history.levels import WINDOW
from rigrun.history.store import Store
from rigrun.node.accelerators import former_labels
from rigrun.results import Run

_COARSE_RELEASE = "0.1.0"
_SEARCHED = 10 * WINDOW  # runs, as several machines may have shared the label


def former_passes(store: Store, subject: Subject, run: Run | None = None) -> tuple[Subject, list[Entry]]:
    """The subject as it was called, and its passes, oldest first. Without a run, the subject's latest one counts.

    That label mixed kinds of device, so only this host's runs are taken, or else, as a CI runner's name changes, its
    cluster's.
    """
    formers = [subject._replace(hardware=label) for label in former_labels(subject.hardware)]
    recorded = {former: entries for former in formers if (entries := store.entries(former, _SEARCHED, passed=True))}
    if recorded and not run:
        run = next((store.record_of(entry.run) for entry in store.entries(subject, 1, mainline=False)), None)
    here = _places(run, subject.hardware) if run else set()
    for length in (2, 1):
        wanted = {place[:length] for place in here}
        for former, entries in recorded.items():
            runs = ((entry, store.record_of(entry.run)) for entry in entries)
            if found := [
                entry
                for entry, then in runs
                if then.provenance.rigrun == _COARSE_RELEASE
                and any(place[:length] in wanted for place in _places(then, former.hardware))
            ]:
                return former, found
    return subject, []


def _places(run: Run, hardware: str) -> set[tuple[str, str]]:
    return {(host.cluster, host.host) for host in run.provenance.hosts if host.hardware == hardware}
