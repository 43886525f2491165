import subprocess

import pytest
from hypothesis import settings

from tests.support.lab import image, lab, lab_rig, own_lab  # noqa: F401
from tests.support.needs import lacking
from tests.support.rig import Rig

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Rehearsals take minutes of CPU. Spread among the tests that mostly wait, none is left to run alone at the end."""
    long = [item for item in items if item.get_closest_marker("rehearsal")]
    items[:] = [item for item in items if not item.get_closest_marker("rehearsal")]
    step = len(items) // (3 * len(long) or 1)
    for number, item in enumerate(long):
        item.add_marker(pytest.mark.timeout(900))
        items.insert(number * step, item)


@pytest.fixture(autouse=True)
def outside_github(monkeypatch):
    for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path / "rig")
    yield rig
    rig.close()


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", disk], check=False).returncode:
        lacking("the right to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)
