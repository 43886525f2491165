"""Makes a rig into a machine with 8 AMD GPUs and a vendor's packages, on which a Primus suite meets the stand-ins."""

import csv
import json
import shutil
import venv
from pathlib import Path

from tests.support.needs import PROJECT
from tests.support.repos import commit

TOKEN = "hf_stand_in_token"
FIGURES = ("Tokens/s/GPU", "Step Time (s)", "Mem Usage", "TFLOP/s/GPU")


def summary(folder):
    rows = csv.DictReader((folder / "summary.csv").read_text().splitlines())
    assert rows.fieldnames == ["date", "GPU", "Framework", "Model", *FIGURES, "status"]
    return {f"{row['Framework']}-{row['Model']}": row for row in rows}


class Machine:
    def __init__(self, rig, suite):
        """The suite is the real one but for its sources and its lock, so nothing is downloaded."""
        self.data = rig.scratch
        self.vendor = rig.path / "vendor"
        venv.create(self.vendor, symlinks=True)
        packages = next(self.vendor.glob("lib/*/site-packages"))
        for name in ("torch", "jax", "jaxlib"):
            rig.write(packages / f"{name}.py", "")
            about = f"Metadata-Version: 2.1\nName: {name}\nVersion: 2.9+rocm\n"
            rig.write(packages / f"{name}-2.9.dist-info/METADATA", about)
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
