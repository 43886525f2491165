"""The real suite, on a stand-in for InferenceX."""

import json
import shutil
from pathlib import Path

from tests.support.needs import PROJECT
from tests.support.repos import commit, git

CHECKOUT = Path(__file__).with_name("checkout")
CONFIG = "configs/amd-master.yaml"
SWEEP = ("full-sweep", "--config-files", CONFIG)
LOW, HIGH = "kimi-mi300x_8k1k_tp2-pp2_conc4", "kimi-mi300x_8k1k_tp2-pp2_conc8"
EVAL, AGENTIC = f"{HIGH}_eval", "kimi-h100_agentic-coding_tp2_mtp_conc16"
SPLIT, RECIPE = "kimi-split_1k1k_1xtp8_2xtp8-ep8-dpa_conc32x64", "kimi-recipe_1k1k_1xtp8_conc4"


def copy_suite(folder):
    """Its scripts' venv gets no packages, so that no test needs an index."""
    shutil.copytree(PROJECT / "suites/e2e-sweep", folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "sweep/requirements.txt").write_text("")
    return folder


class Upstream:
    """Makes the suite `s`, pinned to a repository of the stand-in."""

    def __init__(self, rig, name="s"):
        self.rig, self.name = rig, name
        self.folder = shutil.copytree(CHECKOUT, rig.path / "upstream")
        self.suite = copy_suite(rig.path / "real")
        commit(rig.path / "aiperf", {"pyproject.toml": ""})
        commit(self.folder)
        git(self.folder, "submodule", "add", str(rig.path / "aiperf"), "utils/aiperf")
        self.pin()

    def pin(self, files=None):
        source = {"url": str(self.folder), "commit": commit(self.folder, files)}
        settings = {"files": str(self.suite), "code": str(self.suite / "suite.py"), "sources": {"inferencex": source}}
        self.rig.write(f"suites/{self.name}/suite.yaml", {"extends": str(self.suite / "suite.yaml"), **settings})

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.pin({name: text.replace(old, new)})

    def plan(self, *words, env=None):
        done = self.rig.run("--dry-run", "--json", "--no-rehearse", *words, suite=self.name, env=env)
        assert done.status == 0, done.output
        return {job["name"]: job for job in json.loads(done.stdout)["jobs"]}
