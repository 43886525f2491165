"""Makes a rig into a machine with one AMD GPU, on which a suite meets stand-ins for amd-shark and IREE."""

import json
import re
import shutil
import sysconfig
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from tests.support.devices import install_devices
from tests.support.needs import PROJECT, need_program, need_shared
from tests.support.repos import commit, git
from tests.support.wheels import wheel

HERE = Path(__file__).parent
WORKFLOWS = {"iree-llama-fp8": "ci_llama_3.1_8b_fp8_from_tom.yml", "perplexity": "ci_eval_short.yaml"}
GENERIC_FORM = """
import sys
_, flag, source, _, out = sys.argv
assert flag == "--mlir-print-op-generic"
open(out, "w").write(open(source).read().replace("iree_linalg_ext.attention", '"iree_linalg_ext.attention"()'))
"""


class Machine:
    def __init__(self, rig, suite):
        """The suite is the real one but for its sources and its locks, so nothing is downloaded."""
        need_program("curl")
        self.rig, self.samples = rig, need_shared("data/iree")
        install_devices(rig, "rocm", 1)
        for tool in ("cmake", "ninja", "clang", "clang++", "ld.lld"):
            rig.write(f"bin/{tool}", '#!/bin/sh\nexec bash ./CMakeLists.txt "$@"\n')
        self.site, self.checkout = rig.path / "site", shutil.copytree(HERE / "checkout", rig.path / "amd-shark")
        self.workflow = f".github/workflows/{WORKFLOWS[suite]}"
        steps = need_shared(f"workflows/{suite}.txt").read_text().replace("/amdshark-dev", f"{self.site}/pin")
        rig.write(f"amd-shark/{self.workflow}", steps)
        for path in re.findall(rf"{self.site}\S+", steps):
            rig.write(path, "f8E4M3FNUZ float8_e4m3fnuz\n")
        rocm = rig.write("rocm/.info/version", "6.4.1\n").parents[1]
        env = {"SCRATCH": str(rig.scratch), "SAMPLES": str(self.samples), "ROCM_PATH": str(rocm)}
        env |= {"PIP_NO_INDEX": "1", "PYTEST_FOLDER": sysconfig.get_path("purelib")}
        env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PIP_FIND_LINKS": str(rig.path / "wheels")}
        self.env = env = env | {"SITE": str(self.site)}
        rig.clusters(local={"env": env})

        pins = {"iree_base_runtime": "3.9.0", "iree_turbine": "3.9.0", "wave_lang": "3.8.0"}
        for pin in [*pins.items(), ("torch", "2.6.0"), ("ml_dtypes", "0.5.4")]:
            wheel(rig.path / "wheels", *pin)
        with ZipFile(wheel(rig.path / "wheels", "iree_base_compiler", "3.9.0"), "a") as compiler:
            script = ZipInfo("iree_base_compiler-3.9.0.data/scripts/iree-opt")
            script.external_attr = 0o100755 << 16
            compiler.writestr(script, f"#!python{GENERIC_FORM}")
        nightly = self.site / "wave/releases/expanded_assets/dev-wheels"
        wheel(nightly, "wave_lang", "3.12.0", requires=["iree-base-compiler~=3.12.0"])
        checkout = self.checkout
        pinned = "".join(f"{name}=={version}\n" for name, version in {"iree_base_compiler": "3.9.0", **pins}.items())
        (checkout / "requirements-iree-pinned.txt").write_text(pinned)
        for package in ("amdsharktank", "shortfin"):
            shutil.copytree(HERE / "packaging", checkout / package, dirs_exist_ok=True)
        baselines = "baseline_perplexity_scores.json"
        (checkout / "amdsharktank/tests/evaluate" / baselines).symlink_to(self.samples / "upstream" / baselines)
        self.commits = {"amd-shark": commit(checkout)}

        real = PROJECT / "suites" / suite
        changes = {"files": str(real), "python": {"requirements": None}}
        if suite == "iree-llama-fp8":
            commit(rig.path / "llvm", {"README": ""})
            commit(iree := shutil.copytree(HERE / "iree", rig.path / "iree"))
            git(iree, "submodule", "add", rig.path / "llvm", "third_party/llvm-project")
            self.commits["iree"] = commit(iree)
            changes["venvs"] = {"build": {"requirements": None}}
        sources = {name: {"url": str(rig.path / name), "commit": pin} for name, pin in self.commits.items()}
        rig.write("suites/s/suite.yaml", {"extends": str(real / "suite.yaml"), "sources": sources, **changes})

    def move_on(self):
        """Commits to amd-shark's main what changed upstream: weights and their paths, a flag's name, and no serving."""
        shutil.copytree(self.site / "pin", self.site / "main")
        for weights in (self.site / "main").rglob("*.irpa"):
            weights.write_text("f8E4M3FNUZ float16\n")
        for name in (self.workflow, "scripts/export_and_compile.sh", "amdsharktank/tests/evaluate/conftest.py"):
            text = (self.checkout / name).read_text().replace("iree-hip-target", "iree-rocm-target")
            text = re.sub(r"(?m)^(?=.*run_serving)", "# ", text.replace(f"{self.site}/pin", f"{self.site}/main"))
            (self.checkout / name).write_text(text)
        shutil.rmtree(self.checkout / "shortfin")
        commit(self.checkout)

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
