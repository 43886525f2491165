import pytest

from tests.support.devices import install_devices, release


@pytest.fixture(autouse=True)
def suite(rig):
    rig.suite({"real": {"devices": 1, "run": "true"}}, accelerator="rocm")
    rig.suite({"tiny": {"run": "true"}}, name="s/rehearsal")


def test_without_the_hardware_it_rehearses_and_says_so_everywhere(rig):
    run = rig.run()
    assert (run.status, list(run.jobs), run.report["rehearsal"]) == (0, ["tiny"], True)
    assert "REHEARSAL" in run.stdout
    for name in ("junit.xml", "report.md", "run_stats.json"):
        assert "rehearsal" in (run.folder / name).read_text().lower(), name


def test_with_the_hardware_it_rehearses_only_when_asked(rig):
    install_devices(rig, "rocm", 1)
    assert rig.run().verdicts == {"real": "passed"}
    assert rig.run("--rehearse", env={"CI": "true"}).verdicts == {"tiny": "passed"}


@pytest.mark.parametrize(
    ("options", "env"), [((), {"CI": "true"}), (("--no-rehearse",), {}), (("--cluster", "box"), {})]
)
def test_missing_hardware_is_an_error(rig, options, env):
    rig.clusters(box={"root": str(rig.path / "root"), "accelerator": "rocm"})
    run = rig.run(*options, env=env)
    assert run.status
    assert "no rocm device" in run.output
    assert not run.folder.exists()


def test_a_silent_driver_is_an_error(rig):
    install_devices(rig, "rocm", 1)
    release(rig, "driver-down")
    run = rig.run()
    assert run.status
    assert "does not answer" in run.output
    assert not run.folder.exists()
