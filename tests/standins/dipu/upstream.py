"""Lays out stand-ins for DIPU, DIOPI and PyTorch under upstream's file names, and points a real suite at them."""

from pathlib import Path
from typing import NamedTuple

from tests.support.needs import PROJECT, need_program
from tests.support.repos import commit, git
from tests.support.rig import BIN

_VENDORS = ("camb", "ascend", "nv")
_COPIES = {
    "standin.sh": ["standin.sh"],
    "env.sh": [f"dipu/scripts/ci/{v}/ci_{v}_env.sh" for v in _VENDORS],
    "dicp_env.sh": ["dicp/scripts/ci/ascend/ci_runs_on_dipu_env.sh"],
    "build.sh": [f"dipu/scripts/ci/{v}/ci_{v}_script.sh" for v in _VENDORS],
    "run_tests.sh": [f"dipu/tests/run_{v}_tests.sh" for v in _VENDORS],
    "cases.py": ["dipu/tests/cases.py"],
    "ops.cpp": ["dipu/torch_dipu/csrc_dipu/ops.cpp"],
    "torch_dipu.py": ["dipu/torch_dipu/__init__.py"],
    "one_iter.sh": ["dipu/scripts/ci/ci_one_iter.sh"],
    "run_one_iter.py": ["dipu/scripts/ci/ci_run_one_iter.py"],
}
_SHORT_FILES = {
    ".gitignore": "mmlab_pack\n",
    "dipu/version": "pinned",
    "dipu/SupportedDiopiFunctions.txt": "diopiAdd\n",
    "dipu/site_packages/torch.py": "import os\n__version__ = os.environ.get('STANDIN_TORCH', '2.0') + '.0'\n",
    "dipu/scripts/ci/nv/ci_nv_tidy.sh": (
        'source standin.sh; record tidy "$@"; grep -F "$PWD/dipu/build" dipu/build/compile_commands.json\n'
    ),
    "dicp/setup.py": "import subprocess, sys\nsubprocess.run(['bash', '-c', 'record install $@', '', *sys.argv[1:]])\n",
    "dicp/scripts/ci/ascend/test_env.sh": "export LLAMA_MODEL_DIR=$1\n",
    "dicp/test/ascend_scripts/ops/run_test_ops.sh": 'record ops "$@"; cd "$TEST_DIR/op" && pytest\n',
    "dicp/pytest.ini": "[pytest]\n",
    "dicp/conftest.py": "def pytest_addoption(parser): parser.addoption('--backend'); parser.addoption('--dynamic')\n",
    "dicp/test/op/test_op.py": (
        "import os\n"
        "def test_compiles_privately(): assert '/tmp/dicp_ascend'.startswith(os.getcwd().split('/dicp/')[0])\n"
        "def test_mul(): assert not os.path.exists(os.environ['FAULTS'] + '/test_mul')\n"
    ),
    "dicp/test/model/test_llama.py": "def test_llama(request): assert request.config.option.backend == 'ascendgraph'\n",
}
_PYTORCH = {
    "torch/__init__.py": "",
    "setup.py": "import sys\nassert sys.argv[1:] == ['build_ext', '-i']\nopen('torch/_C.py', 'w')\n",
    "version": "pinned",
}


class Call(NamedTuple):
    arguments: list[str]
    env: dict[str, str]
    slurm: str  # partition and GRES; empty outside Slurm


def call(outcome, job, script):
    arguments, env, slurm = ((outcome.files(job) / "calls" / script / part).read_text() for part in Call._fields)
    variables = dict(entry.split("=", 1) for entry in env.split("\0") if entry)
    return Call(arguments.splitlines(), variables, slurm.strip().replace("gres:", "").replace("gres/", ""))


class Upstream:
    def __init__(self, rig, cluster, **site):
        """The suite `s` is the real one for that cluster, but for its sources. DIOPI and PyTorch have moved on."""
        need_program("gcc")
        self.rig, self.cluster = rig, cluster
        self.dipu, diopi, pytorch = (rig.path / name for name in ("dipu", "diopi", "pytorch"))
        commit(diopi, {"version": "pinned"})
        copies = {path: Path(__file__).with_name(name).read_text() for name, paths in _COPIES.items() for path in paths}
        commit(self.dipu, copies | _SHORT_FILES)
        git(self.dipu, "submodule", "add", diopi, "dipu/third_party/DIOPI")
        self.latest_diopi = commit(diopi, {"version": "latest"})
        sources = {"dipu": {"url": str(self.dipu), "commit": commit(self.dipu)}, "diopi": {"url": str(diopi)}}
        if cluster == "ascend":
            sources["pytorch"] = {"url": str(pytorch), "commit": commit(pytorch, _PYTORCH)}
            commit(pytorch, {"version": "latest"})
        rig.write("suites/s/suite.yaml", {"extends": f"{PROJECT}/suites/dipu-{cluster}/suite.yaml", "sources": sources})
        env = {"FAULTS": str(rig.scratch), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        rig.cluster(cluster, setup=f"PATH={BIN}:$PATH", env=env | {name: str(value) for name, value in site.items()})

    def spoil(self, *faults):
        for fault in faults:
            (self.rig.scratch / fault).touch()

    def run(self, *options):
        return self.rig.run("--cluster", self.cluster, *options)
