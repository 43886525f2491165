"""A lab whose `ascend` is behind the slow link."""

import contextlib

from tests.bench.link import behind_the_link
from tests.support.lab import Lab, LabRig


@contextlib.contextmanager
def linked_rig(work):
    lab = Lab(work / "lab")
    lab.up("")
    try:
        rig = LabRig(work / "rig", lab)
        behind_the_link(rig)
        yield rig
    finally:
        lab.down()
