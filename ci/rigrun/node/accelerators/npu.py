"""Huawei's Ascend NPUs."""

from __future__ import annotations

import glob
import os
import shutil
from typing import Sequence

from rigrun.node.accelerators.base import Accelerator, Exposure, device_flags


def _expose(_engine: str, devices: Sequence[str]) -> Exposure:
    control = ("/dev/davinci_manager", "/dev/devmm_svm", "/dev/hisi_hdc")
    # Ascend's images leave the driver's libraries to the host.
    driver = ("/usr/local/Ascend/driver", "/usr/local/dcmi", "/etc/ascend_install.info", shutil.which("npu-smi") or "")
    flags = device_flags(*control, *(f"/dev/davinci{device}" for device in devices))
    return Exposure(flags, read_only=list(filter(os.path.exists, driver)))


ACCELERATOR = Accelerator(
    vendor="huawei",
    tool="npu-smi",
    tool_arguments=["info"],
    read_names=lambda _: ["npu" for _ in glob.glob("/dev/davinci[0-9]*")],
    pci="0x19e5 0x12",
    variable="ASCEND_RT_VISIBLE_DEVICES",
    expose=_expose,
    toolkit_variables=["ASCEND_*", "HCCL_*", "ATB_*", "TOOLCHAIN_HOME", "PYTORCH_NPU_*"],
    toolkit_files=["/usr/local/Ascend/ascend-toolkit/latest"],
)
