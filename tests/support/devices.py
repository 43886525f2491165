"""Stand-ins for the vendors' tools, and jobs that wait for a test's word."""

from pathlib import Path

from tests.support.rig import wait_for

_ROCM = "GPU[{0}]\t\t: Card Series: \t\tAMD Instinct MI300X\nGPU[{0}]\t\t: Card Model: \t\t0x74a1\n"
_NUMBERS = ("utilization", "memory_mib", "total_mib", "watts", "celsius", "errors")
_SWITCHES = ("throttled", "lost", "needs_reset", "display", "unknown")
# In a job. Whether it has them by index or by UUID, the last part is the number.
_MY_DEVICES = "for gpu in ${{CUDA_VISIBLE_DEVICES//,/ }}; do gpu=$SCRATCH/gpus/$((10#${{gpu#GPU-}})); {}; done"
# Until the supervisor has taken in a sample of what the job has just done.
SAMPLED = (
    'for _ in 1 2; do rm -f "$JOB_DIR/../usage.json"; until [[ -e $JOB_DIR/../usage.json ]]; do sleep 0.1; done; done'
)


def install_devices(rig, kind, count):
    """Idle and healthy. With `driver-down` in the scratch folder the tool fails; with `tool-hangs` it hangs."""
    if kind == "cuda":
        for index in range(count):
            (rig.scratch / f"gpus/{index}").mkdir(parents=True, exist_ok=True)
        script = Path(__file__).with_name("nvidia-smi.sh").read_text()
        rig.write("bin/nvidia-smi", f'#!/bin/bash\nset -- {rig.scratch}/gpus {count} "$@"\n{script}')
    else:
        listing = rig.write("rocm-smi.txt", "".join(map(_ROCM.format, range(count))))
        rig.write("bin/rocm-smi", f"#!/bin/sh\ntest ! -e {rig.scratch}/driver-down && cat {listing}\n")


def _files(state):
    assert set(state) <= {*_NUMBERS, *_SWITCHES}, state
    return {name: "" if value is None or value is False else str(value) for name, value in state.items()}


def set_device(rig, index, **state):
    """Changes what nvidia-smi says of a GPU. None or False takes a change back."""
    for name, text in _files(state).items():
        (rig.scratch / f"gpus/{index}/{name}").write_text(text)


def set_my_devices(**state):
    """Shell that does as `set_device` to the job's own GPUs."""
    return _MY_DEVICES.format("; ".join(f"printf '{text}' >$gpu/{name}" for name, text in _files(state).items()))


def overheat():
    """Shell that has the job's GPUs throttled for a sample. They cool down again, as a retry may get them."""
    return f"{set_my_devices(throttled=True)}; {SAMPLED}; {set_my_devices(throttled=False)}"


def add_client(rig, index, pid=4000000, name="python", gib=8, percent=90):
    """A process on a GPU until the returned file is removed. Without a name it is unlisted, as in a container."""
    file = rig.scratch / f"gpus/{index}/client.{pid}"
    file.write_text(f"{int(gib * 1024)} {percent} always {name or '-'}\n")
    return file


def use_devices(gib=8, percent=90, pid="$$", name="python", lingers=False):
    """Shell that shows a process on the job's GPUs until it exits, or, if it `lingers`, until its file is removed."""
    line = f"{int(gib * 1024)} {percent} {'always' if lingers else 'alive'} {name or '-'}"
    return _MY_DEVICES.format(f"echo '{line}' >$gpu/client.{pid}")


def fail_on(*indexes):
    """Shell that fails if the job has one of these GPUs."""
    return _MY_DEVICES.format(f"case ${{gpu##*/}} in {'|'.join(map(str, indexes))}) exit 1;; esac")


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
