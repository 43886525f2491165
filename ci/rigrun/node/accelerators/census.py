"""Lists the devices of a host whose cluster says how many it has, even while its tool hangs."""

from __future__ import annotations

import contextlib
import json
from typing import Mapping

from rigrun.node.accelerators.base import Accelerator, Device, ToolHangsError, numbered
from rigrun.node.files import read_text, replace_text
from rigrun.node.wording import plural

# A driver that is loaded on demand takes seconds for each device. Waiting matters less if the answer is known.
FIRST_SECONDS, LATER_SECONDS = 20.0, 5.0


def take(vendor: Accelerator, env: Mapping[str, str], stated: int, file: str) -> tuple[list[Device], str]:
    """The second is a warning. The last answer is kept in the file, because history goes by the devices' labels."""
    try:
        last = [Device(*device) for device in json.loads(read_text(file))]
    except (ValueError, TypeError):
        last = []
    try:
        devices = vendor.detect(env, LATER_SECONDS if last else FIRST_SECONDS)
    except ToolHangsError as error:
        if last and len(last) >= stated:
            return last, f"{error}. Going on with the devices that it listed last time"
        return numbered([""] * stated), f"{error}. Going on with {plural(stated, 'device')} of unknown model"
    with contextlib.suppress(OSError):
        replace_text(file, json.dumps(devices))
    return devices, ""
