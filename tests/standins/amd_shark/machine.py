"""Makes a rig into a machine with one AMD GPU, on which a suite meets stand-ins for amd-shark and IREE."""

import json
import shutil
import sysconfig
from pathlib import Path

import yaml

from tests.support.devices import install_devices
from tests.support.needs import PROJECT, need_program, need_shared
from tests.support.repos import commit
from tests.support.wheels import wheel

HERE = Path(__file__).parent


class Machine:
    def __init__(self, rig, suite):
        """The suite is the real one but for its sources and its locks, so nothing is downloaded."""
        need_program("curl")
        self.rig, self.samples = rig, need_shared("data/iree")
        install_devices(rig, "rocm", 1)
        for tool in ("cmake", "ninja", "clang", "clang++", "ld.lld"):
            rig.write(f"bin/{tool}", '#!/bin/sh\nexec bash ./CMakeLists.txt "$@"\n')
        site = yaml.safe_load((PROJECT / "ci/clusters.yaml").read_text())["mi325"]["env"]
        self.paths = {name: str(rig.write(f"site{path}", "")) for name, path in site.items()}
        rocm = rig.write("rocm/.info/version", "6.4.1\n").parents[1]
        env = {"SCRATCH": str(rig.scratch), "SAMPLES": str(self.samples), "ROCM_PATH": str(rocm)}
        env |= {"PIP_NO_INDEX": "1", "PYTEST_FOLDER": sysconfig.get_path("purelib")}
        env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        rig.clusters(local={"env": self.paths | env})

        pins = [("iree_base_compiler", "3.9.0"), ("iree_base_runtime", "3.9.0"), ("iree_turbine", "3.9.0")]
        wheels = "".join(f"{wheel(rig.path / 'wheels', *pin)}\n" for pin in [*pins, ("wave_lang", "3.8.0")])
        checkout = shutil.copytree(HERE / "checkout", rig.path / "amd-shark")
        (checkout / "requirements-iree-pinned.txt").write_text(wheels)
        for package in ("amdsharktank", "shortfin"):
            shutil.copytree(HERE / "packaging", checkout / package, dirs_exist_ok=True)
        baselines = "baseline_perplexity_scores.json"
        (checkout / "amdsharktank/tests/evaluate" / baselines).symlink_to(self.samples / "upstream" / baselines)
        self.commits = {"amd-shark": commit(checkout)}

        real = PROJECT / "suites" / suite
        changes = {"files": str(real), "python": {"requirements": None}}
        if suite == "iree-llama-fp8":
            self.commits["iree"] = commit(shutil.copytree(HERE / "iree", rig.path / "iree"))
            changes |= {"code": str(real / "suite.py"), "venvs": {"build": {"requirements": None}}}
        sources = {name: {"url": str(rig.path / name), "commit": pin} for name, pin in self.commits.items()}
        rig.write("suites/s/suite.yaml", {"extends": str(real / "suite.yaml"), "sources": sources, **changes})

    def spoil(self, **faults):
        """Replaces all earlier faults, and forgets earlier calls."""
        for file in self.rig.scratch.iterdir():
            file.unlink()
        for step, fault in faults.items():
            (self.rig.scratch / f"{step}.fault").write_text(fault)

    def calls(self, step):
        file = self.rig.scratch / f"{step}.calls"
        return file.read_text().splitlines() if file.exists() else []

    def requests(self):
        return [json.loads(line) for line in self.calls("generate")]
