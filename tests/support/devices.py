"""Stand-ins for the vendors' tools, and jobs that wait for a test's word."""

from tests.support.rig import wait_for

_LISTINGS = {
    "cuda": ("nvidia-smi", "GPU {0}: NVIDIA H100 80GB HBM3 (UUID: GPU-0000000{0})"),
    "rocm": ("rocm-smi", "GPU[{0}]\t\t: Card Series: \t\tAMD Instinct MI300X\nGPU[{0}]\t\t: Card Model: \t\t0x74a1"),
}


def install_devices(rig, kind, count):
    """The driver stops answering once the file `driver-down` is in the scratch folder."""
    tool, line = _LISTINGS[kind]
    listing = rig.write(f"{tool}.txt", "".join(line.format(index) + "\n" for index in range(count)))
    rig.write(f"bin/{tool}", f"#!/bin/sh\ntest ! -e {rig.scratch}/driver-down && cat {listing}\n")


def until(name):
    """Shell that waits for a file in the scratch folder."""
    return f"until [[ -e $SCRATCH/{name} ]]; do sleep 0.1; done"


def note(name, value="$$"):
    """Shell that adds a line to a file in the scratch folder."""
    return f'echo "{value}" >>"$SCRATCH/{name}"'


def noted(rig, name, count=1):
    """Waits for that many lines from `note`, and gives all that there are."""
    file = rig.scratch / name
    wait_for(lambda: file.exists() and file.read_text().count("\n") >= count)
    return file.read_text().splitlines()


def release(rig, name="go"):
    (rig.scratch / name).touch()
