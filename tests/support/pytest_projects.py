"""Small pytest projects for suites with `pytest`."""

import os
import re

from tests.support.rig import BIN

# Each test notes its name and its process as it starts.
CONFTEST = """
import os, pytest

@pytest.fixture(autouse=True)
def noted(request):
    with open(os.environ["SCRATCH"] + "/ran", "a") as file:
        file.write(f"{request.node.name} {os.environ['JOB_DIR']} {os.getpid()}\\n")
"""
# Stands in for PyTorch: a kernel's fault shows at the next call to the device, and at all later ones.
TORCH = """
is_poisoned = False

def is_initialized():
    return True

def synchronize():
    if is_poisoned:
        raise RuntimeError("CUDA error: device-side assert triggered")
"""


def write_project(rig, files, jobs, **top):
    """The jobs start in the project, with `pytest: true` and this environment's pytest."""
    torch = {"torch/__init__.py": "from . import cuda", "torch/cuda.py": TORCH}
    for name, text in ({"conftest.py": CONFTEST, "pytest.ini": "[pytest]"} | torch | files).items():
        rig.write(f"app/{name}", text)
    env = {"PATH": f"{BIN}:{os.defpath}", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | top.pop("env", {})
    env["PYTEST_DEBUG_TEMPROOT"] = str(rig.path)  # in the shared one, it would delete earlier test runs' gigabytes
    usual = {"source": "app", "run": "pytest", "pytest": True}
    sources = {"app": {"path": str(rig.path / "app")}}
    return rig.suite({name: usual | job for name, job in jobs.items()}, sources=sources, env=env, **top)


def take_starts(rig):
    """Each start of a test since the last call: its name, the folder name of its job, and its process."""
    file = rig.scratch / "ran"
    lines = re.findall(r"(\S+) .*/([^/]+)/\d+/files (\d+)", file.read_text()) if file.exists() else []
    file.unlink(missing_ok=True)
    return lines


def take_names(rig):
    return [name for name, _, _ in take_starts(rig)]
