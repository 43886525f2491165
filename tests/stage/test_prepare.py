from tests.support.devices import note, noted
from tests.support.rig import is_running, wait_for


def start_preparing(rig, then):
    app = rig.write("app/file", "").parent
    source = {"path": str(app), "prepare": f"sleep 300 & {note('child', '$!')}; {then}"}
    rig.suite({"j": {"source": "app", "run": "true"}}, sources={"app": source})
    return rig.start(), *noted(rig, "child")


def test_what_prepare_leaves_in_the_background_ends_with_it(rig):
    started, child = start_preparing(rig, "true")
    assert started.wait(30).status == 0
    wait_for(lambda: not is_running(child))


def test_prepare_ends_with_a_killed_runner(rig):
    started, child = start_preparing(rig, "wait")
    started.process.kill()
    started.wait()
    wait_for(lambda: not is_running(child))
