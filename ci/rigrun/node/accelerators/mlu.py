"""Cambricon's MLUs."""

from __future__ import annotations

import glob
import os
from typing import Sequence

from rigrun.node.accelerators.base import Accelerator, Exposure, device_flags


def _expose(_engine: str, devices: Sequence[str]) -> Exposure:
    nodes = ["/dev/cambricon_ctl"]
    for device in devices:
        nodes += [f"/dev/cambricon_dev{device}", *filter(os.path.exists, [f"/dev/cambricon_ipcm{device}"])]
    return Exposure(device_flags(*nodes))


ACCELERATOR = Accelerator(
    vendor="cambricon",
    tool="cnmon",
    tool_arguments=[],
    read_names=lambda _: ["mlu" for _ in glob.glob("/dev/cambricon_dev[0-9]*")],
    pci="0xcabc 0x",
    variable="MLU_VISIBLE_DEVICES",
    expose=_expose,
    toolkit_variables=["NEUWARE_*", "MLU_*", "CNCL_*", "CNNL_*", "CNRT_*"],
    toolkit_files=["/usr/local/neuware/version.txt"],
    compilers=["cncc"],
)
