import pytest


@pytest.fixture(autouse=True)
def own_history(rig, monkeypatch):
    """The test and the commands that it runs share one history, and one file of acceptances."""
    monkeypatch.setenv("RIGRUN_HISTORY", str(rig.cache / "history.sqlite"))
    monkeypatch.setenv("RIGRUN_ACCEPTED", str(rig.path / "ci/accepted.yaml"))
