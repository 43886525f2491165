"""Makes a rig into a machine with 8 AMD GPUs and a vendor's torch, on which a Primus suite meets the stand-ins."""

import json
import shutil
import venv
from pathlib import Path

from tests.support.needs import PROJECT
from tests.support.repos import commit

TOKEN = "hf_stand_in_token"


class Machine:
    def __init__(self, rig, suite):
        """The suite is the real one but for its sources and its lock, so nothing is downloaded."""
        self.data = rig.scratch
        self.vendor = rig.path / "vendor"
        venv.create(self.vendor, symlinks=True)
        packages = next(self.vendor.glob("lib/*/site-packages"))
        rig.write(packages / "torch.py", "")
        rig.write(packages / "torch-2.9.dist-info/METADATA", "Metadata-Version: 2.1\nName: torch\nVersion: 2.9+rocm\n")
        rig.write("bin/rocm-smi", "#!/bin/sh\nprintf 'GPU[%s] : Card Series: AMD Instinct MI325X\\n' 0 1 2 3 4 5 6 7\n")
        rig.clusters(local={"python": str(self.vendor / "bin/python"), "env": {"DATA_PATH": str(self.data)}})
        rig.env["HF_TOKEN"] = TOKEN

        sources = {}
        for name in ("primus", "turbo"):
            folder = shutil.copytree(Path(__file__).with_name(name), rig.path / name)
            sources[name] = {"url": str(folder), "commit": commit(folder)}
        real = PROJECT / "suites" / suite / "suite.yaml"
        rig.write("suites/s/suite.yaml", {"extends": str(real), "sources": sources, "python": {"requirements": None}})

    def spoil(self, case, fault):
        (self.data / f"{case}.fault").write_text(fault)

    def calls(self):
        """By `<framework>-<model>`."""
        return {record.stem: json.loads(record.read_text()) for record in self.data.glob("*.json")}

    def builds(self):
        return [json.loads(line) for line in (self.data / "builds.jsonl").read_text().splitlines()]
