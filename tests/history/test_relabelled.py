"""A series goes on under the finer label of its hardware."""

from itertools import count

from rigrun import __version__
from rigrun.history.accepted import Acceptance, add_accepted
from rigrun.history.baselines import learn_checks, load_baselines
from rigrun.history.entry import Subject
from rigrun.history.record import record
from rigrun.history.store import open_store
from rigrun.load.suite import JobSpec, Metric
from rigrun.plan.job import Job
from rigrun.results import HostRecord, Provenance, Run
from tests.history.past import START, result

SPEC = JobSpec(run="true", reader="json", metrics={"speed": Metric(better="higher")})
_serial = count()


def run_on(host, hardware, version=__version__, cluster="local"):
    number, hosts = next(_serial), (HostRecord(cluster=cluster, host=host, system="", hardware=hardware),)
    provenance = Provenance(rigrun=version, hosts=hosts)
    return Run(id=f"r{number}", suites=("s",), rehearsal=False, started=START + number, provenance=provenance)


def add(runs, speed, host, hardware, version="0.1.0"):
    for _ in range(runs):
        record(run_on(host, hardware, version), [result(hardware=hardware, metrics={"speed": speed})])


def level(host, hardware, cluster="local"):
    job = Job(id="s/bench", suite="s", name="bench", spec=SPEC, cluster=cluster)
    baselines = load_baselines(run_on(host, hardware, cluster=cluster), [job], lambda _: hardware)
    return baselines.checks[job.id]["speed"].level


def test_each_form_of_a_model_keeps_its_own_hosts_runs():
    add(8, 100, "sxm-box", "h100")
    assert level("a-new-runner", "h100-80gb-hbm3") == 100
    assert level("a-new-runner", "h100-80gb-hbm3", cluster="another") is None
    add(7, 60, "pcie-box", "h100")
    add(1, 60, "pcie-box", "h100-pcie", __version__)
    assert (level("sxm-box", "h100-80gb-hbm3"), level("pcie-box", "h100-pcie")) == (100, 60)
    with open_store() as store:  # as `invoke history` asks
        assert learn_checks(store, Subject("s", "bench", "h100-pcie"), {"speed": "higher"}, {})["speed"].level == 60
    add_accepted([Acceptance(suite="s", job="bench", hardware="h100", metric="speed", level=90, reason="why")])
    assert level("sxm-box", "h100-80gb-hbm3") == 90


def test_a_label_that_is_still_in_use_is_not_taken_for_a_former_one():
    add(8, 100, "box", "a30", __version__)
    assert (level("box", "a30"), level("box", "a30-mig-2g.12gb")) == (100, None)
