"""What is read from each vendor's tool. What it cannot tell is None."""

import random
import re

import pytest

from rigrun.node import commands
from rigrun.node.accelerators import ACCELERATORS, NO_DEVICES, amd_smi, kfd, nvidia_smi, xpu
from rigrun.node.accelerators.base import Device, numbered
from rigrun.node.accelerators.state import NEEDS_RESET, NO_ANSWER, Client, State
from rigrun.node.errors import NodeError
from tests.support import tool_output as printed
from tests.support.devices import install_devices, set_device
from tests.support.needs import need_shared

TOOLS = {tool.command[0]: tool for vendor in ACCELERATORS.values() for tool in vendor.tools}
TWO = numbered("ab")
GPUS = [Device(str(index), "", [str(index), f"GPU-{name}"]) for index, name in enumerate("ab")]
PYTHON = [Client(77, "python3", 8)]
NVIDIA_SMI = {
    "query-gpu": "WARNING: infoROM is corrupted at gpu 0000:05:00.0\n"
    "0, GPU-a, P0, 3, [N/A], [N/A], [Not Supported], 40, [N/A], [N/A], [N/A], Enabled, None\n"
    "1, GPU-b, [GPU requires reset], [N/A], 0, 1024, [Unknown Error], 47, Active, Not Active, 0, Disabled, [N/A]\n",
    "query-compute": "GPU-a, 77, [N/A], [Not Found]\n",
}
XPUS = [
    State(None, 0, 128, 90.5, None, False, "", []),
    State(64, 8, 24, 200, 95, True, "2 uncorrected memory errors", PYTHON),
]
CASES = {
    "nvidia-smi": (
        NVIDIA_SMI,
        [
            State(3, celsius=40, clients=[Client(77)], has_display=True),
            State(None, 0, 1, None, 47, True, NEEDS_RESET, []),
        ],
    ),
    "amd-smi 7": (
        printed.AMD_SMI_7,
        [
            State(0, 0.25, 192, 140, 40, False, "", []),
            State(64, 8.25, 192, 204, 40, True, "1 uncorrected memory error", PYTHON),
        ],
    ),
    "amd-smi 6.0": (printed.AMD_SMI_6_0, [State(5, None, 64, 41, 35)]),
    "rocm-smi": (
        printed.ROCM_SMI,
        [State(0, celsius=35, clients=[]), State(64, 8, 64, 300, 88, None, "3 uncorrected memory errors", PYTHON)],
    ),
    "npu-smi": (
        printed.NPU_SMI,
        [
            State(0, 3.375, 32, 90.5, 39, clients=[], reserved_gib=3.5),
            State(64, 16, 32, None, 62, None, "its health is 'Critical'", [Client(77, "", 8)], reserved_gib=3.5),
        ],
    ),
    "cnmon": (
        printed.CNMON,
        [State(None, 0, 24, clients=[]), State(64, 8, 80, 302, 70, clients=[Client(77, "python train.py 2", 8)])],
    ),
    "xpu-smi 1": (printed.XPU_SMI_1, XPUS),
    "xpu-smi 2": (printed.XPU_SMI_2, XPUS),
}


@pytest.fixture(autouse=True)
def _new_host(monkeypatch, tmp_path):
    monkeypatch.setattr(kfd, "TOPOLOGY", str(tmp_path / "nodes"))
    monkeypatch.setattr(nvidia_smi, "_refused", set())
    monkeypatch.setattr(amd_smi, "_places", {})
    monkeypatch.setattr(xpu, "_totals", {})


def sample(tool, answers, devices=None, asked=None):
    """The tool refuses a command that no pattern matches."""

    def ask(command):
        line = " ".join(command)
        if asked is not None:
            asked.append(line)
        text = next((text for pattern, text in answers.items() if re.search(pattern, line)), None)
        return commands.Completed(2 * (text is None), (text or "").encode(), b"")

    return TOOLS[tool.split()[0]].sample(ask, devices or (GPUS if tool == "nvidia-smi" else TWO))


@pytest.mark.parametrize("tool", CASES)
def test_each_tools_answer(tool):
    answers, states = CASES[tool]
    assert sample(tool, answers) == {str(index): state for index, state in enumerate(states)}
    assert not states[0].occupant() or tool == "nvidia-smi"
    assert sample(tool, {}) == sample(tool, {"": "The driver is not loaded.\n"}) == {}


@pytest.mark.parametrize(
    ("tool", "file", "states"),
    [
        ("cnmon", "cnmon_5.10_mlu370", [(0, 0, 23374, 106, 32), (0, 0, 23374, 106, 39)]),
        ("npu-smi", "npu-smi_25.3_ascend910", [(0, 3180, 65536, 163.6, 30), (0, 2896, 65536, None, 30)]),
    ],
)
def test_real_tables(tool, file, states):
    answers = {"": need_shared(f"data/vendor-tools/{file}.txt").read_text()}
    read = sample(tool, answers).values()
    assert [(s.utilization, s.memory_gib * 1024, s.total_gib * 1024, s.watts, s.celsius) for s in read] == states
    assert sample(tool, answers, numbered("abc")) == {}


@pytest.mark.parametrize("tool", CASES)
def test_no_text_makes_a_reader_raise(tool):
    chance = random.Random(tool)
    odd = [
        "",
        "N/A",
        "-1",
        "nan",
        "1e999",
        "9" * 5000,
        "²",
        "٣",
        "null",
        "[]",
        "{}",
        '"',
        ",",
        "\n",
        "|",
        "\0",
        "1.2.3",
    ]

    def damaged(text):
        parts = re.findall(r'"[^"]*"|[\w.]+|\W', text)
        for _ in range(chance.randrange(3)):
            parts[chance.randrange(len(parts))] = chance.choice([*odd, *parts[:20]])
        return "".join(parts)

    for _ in range(150):
        answers = {pattern: damaged(text) for pattern, text in CASES[tool][0].items()}
        for state in sample(tool, answers).values():
            assert all(value is None or 0 <= value < 1e19 for value in state[:5]), answers
            assert isinstance(state.occupant(), str)


def test_fields_that_a_driver_refuses_are_renamed_or_dropped_once():
    refusals = ("clocks_event_reasons.hw_thermal_slowdown", "clocks_event_reasons.sw_thermal_slowdown")
    answers = {name: f'Field "{name}" is not a valid field to query.\n' for name in (*refusals, "gpu_recovery_action")}
    answers["throttle_reasons.sw"] = "0, GPU-a, P0, 3, 0, 1024, 70, 90, Not Active, Active, 0, Disabled\n"
    assert sample("nvidia-smi", answers, GPUS[:1]) == {"0": State(3, 0, 1, 70, 90, True)}
    sample("nvidia-smi", answers, GPUS[:1], asked := [])
    assert len(asked) == 2


def test_a_driver_that_gives_up_at_a_lost_gpu_is_asked_for_each():
    row = "1, GPU-b, P0, 3, 0, 1024, 70, 40, Not Active, Not Active, 0, Disabled, None\n"
    lost = "Unable to determine the device handle for GPU 0000:0B:00.0: Unknown Error\n"
    states = sample("nvidia-smi", {"query-gpu.*--id=1": row, "--id=1": "", "": lost})
    assert states == {"0": State(fault=NO_ANSWER), "1": State(3, 0, 1, 70, 40, False, "", [])}


def test_a_mig_instance_has_its_gpus_health_but_not_its_load():
    instances = [Device(f"MIG-{index}", "", gpu.aliases) for index, gpu in enumerate(GPUS)]
    states = sample("nvidia-smi", NVIDIA_SMI, instances)
    assert states == {"MIG-0": State(celsius=40), "MIG-1": State(celsius=47, is_throttled=True, fault=NEEDS_RESET)}


@pytest.mark.parametrize("tool", ["amd-smi 7", "rocm-smi"])
def test_amds_gpus_are_numbered_as_the_runtime_sees_them(tmp_path, tool):
    """A processor, a GPU that a cgroup hides, and two that are found by their addresses."""
    gpu = "simd_count 8\ndrm_render_minor 128\ndomain 0\nlocation_id {}\n"
    for node, text in enumerate(["simd_count 0\n", "", gpu.format(0x0500), gpu.format(0xC500)]):
        (tmp_path / f"nodes/{node}").mkdir(parents=True)
        (tmp_path / f"nodes/{node}/properties").write_text(text)
    answers, states = CASES[tool]
    older = {pattern: re.sub("node_id|Node ID", "other", text) for pattern, text in answers.items()}
    assert sample(tool, older) == {"0": states[1], "1": states[0]}


def test_an_amd_gpu_that_leaves_the_list_is_the_one_at_fault(tmp_path):
    for node in range(3):
        (tmp_path / f"nodes/{node}").mkdir(parents=True)
        (tmp_path / f"nodes/{node}/properties").write_text("simd_count 8\ndrm_render_minor 128\n")
    states = kfd.in_runtime_order([kfd.Seen(node, "", State(celsius=node)) for node in (1, 2)])
    assert states == {"0": State(fault=NO_ANSWER), "1": State(celsius=1), "2": State(celsius=2)}


def test_a_question_that_hangs_costs_no_earlier_answer(rig):
    install_devices(rig, "cuda", 1)
    set_device(rig, 0, errors=4)
    (rig.path / "bin/nvidia-smi").rename(rig.path / "bin/real")
    rig.write("bin/nvidia-smi", '#!/bin/bash\n[[ $1 != --query-compute* ]] || exec sleep 99\nexec real "$@"')
    [state] = ACCELERATORS["cuda"].sample(rig.env, [Device("0")]).values()
    assert (state.fault, state.clients) == ("4 uncorrected memory errors", None)


def test_intels_gpus_are_found_hidden_and_given_to_containers(rig, monkeypatch):
    listing = rig.write("listing", printed.XPU_SMI_1["discovery -j"])
    rig.write("bin/xpu-smi", f'#!/bin/sh\ntest -z "$ZE_AFFINITY_MASK" && cat {listing}\n')
    vendor, env = ACCELERATORS["xpu"], rig.env | {"ZE_AFFINITY_MASK": "1"}
    present = vendor.detect(env)
    assert present == [Device("0", "max-1550"), Device("1", "arc-pro-b60")]
    for mask, visible in (("1", present[1:]), ("", present), (NO_DEVICES["ZE_AFFINITY_MASK"], [])):
        assert vendor.visible({"ZE_AFFINITY_MASK": mask}, present, 2) == visible
    node = rig.write("renderD129", "")
    (rig.path / "pci-0000:3a:00.0-render").symlink_to(node)
    monkeypatch.setattr(xpu, "BY_PATH", str(rig.path))
    monkeypatch.setattr(xpu, "ORIGINAL", env)
    assert vendor.expose("docker", ["1"]).flags == ["--device", str(node), "--group-add", str(node.stat().st_gid)]
    with pytest.raises(NodeError, match="XPU device 0 has no render node"):
        vendor.expose("docker", ["0"])
