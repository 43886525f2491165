"""`--against` on simulated machines with 2% noise, through its own decision code."""

from tests.bench.timing import Row
from tests.comparison.simulation import DRIFTS, simulate

RUNS = 10_000


def measure(_):
    for name, drift in DRIFTS.items():
        same, lost = (simulate(RUNS, drift, loss) for loss in (0, 0.05))
        yield Row(f"5% losses caught, {name}", f"{lost.alarms:.1%}", "", "", "95%", lost.alarms >= 0.95)
        yield Row(f"False alarms, {name}", f"{same.alarms:.2%}", "", "", "under 1%", same.alarms < 0.01)
        yield Row(f"Pairs if nothing changed, {name}", f"{same.pairs:.1f}", "", "", "at most 6", same.pairs <= 6)
        yield Row(f"Pairs at a 5% loss, {name}", f"{lost.pairs:.1f}", "", "")
        yield Row(f"Intervals that hold the truth, {name}", f"{min(same.covered, lost.covered):.1%}", "", "")
    for jobs, metrics in ((1, 5), (10, 2)):
        drift, work = DRIFTS["wandering by 1% a run"], f"{jobs} x {metrics} metrics"
        same, lost = (simulate(RUNS // jobs, drift, loss, jobs=jobs, metrics=metrics) for loss in (0, 0.05))
        yield Row(f"5% losses in one caught, {work}", f"{lost.alarms:.1%}", "", "", "95%", lost.alarms >= 0.95)
        yield Row(f"Runs with a false alarm, {work}", f"{same.alarms:.2%}", "", "", "under 1%", same.alarms < 0.01)
        yield Row(f"Pairs if nothing changed, {work}", f"{same.pairs:.1f}", "", "")
