from pathlib import Path

import pytest

from rigrun.sweep.matrix import generate

CONFIG = """\
tiny-fp8-box-vllm:
  image: example/server:1
  model: org/tiny
  model-prefix: tiny
  runner: box
  precision: fp8
  framework: vllm
  multinode: false
  seq-len-configs:
  - isl: 1024
    osl: 1024
    search-space:
    - {tp: 2, conc-start: 4, conc-end: 16}
    - {tp: 4, ep: 4, dp-attn: true, conc-list: [24, 3]}
  - isl: 32
    osl: 16
    search-space:
    - {tp: 1, conc-list: [1]}
large-fp4-rack-sglang:
  image: example/server:2
  model: org/large
  model-prefix: large
  runner: rack
  precision: fp4
  framework: sglang
  multinode: true
  disagg: true
  seq-len-configs:
  - isl: 1024
    osl: 1024
    search-space:
    - conc-start: 8
      conc-end: 40
      prefill: {num-worker: 1, tp: 8, ep: 1, dp-attn: false, additional-settings: ["NODES=1", "FLAGS=a b=*"]}
      decode: {num-worker: 2, tp: 4, ep: 4, dp-attn: true}
"""
RUNNERS = "box: [box-a_0, box-a_1, box-b_0]\nrack: [rack-a_0]\nspare: [spare_0]\n"


class Configs:
    """A folder with a small config, `c.yaml`, and the default runner file."""

    text = CONFIG

    def __init__(self, folder: Path):
        self.folder, self.file = folder, folder / "c.yaml"
        (folder / ".github/configs").mkdir(parents=True)
        (folder / ".github/configs/runners.yaml").write_text(RUNNERS)
        self.file.write_text(CONFIG)

    def edit(self, old, new):
        assert old in CONFIG
        self.file.write_text(CONFIG.replace(old, new, 1))

    def rows(self, line="full-sweep"):
        return generate([*line.split(), "--config-files", "c.yaml"], self.folder.joinpath)

    def column(self, key, line):
        return [row[key] for row in self.rows(line)]


@pytest.fixture
def configs(tmp_path):
    return Configs(tmp_path / "configs")


@pytest.fixture(scope="module")
def unchanged_configs(tmp_path_factory):
    return Configs(tmp_path_factory.mktemp("configs"))
