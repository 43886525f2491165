"""Naming the cause of a failure, and the streaming of logs beneath it."""

import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rigrun.judge.causes import find_sign
from rigrun.node.evidence import logs

MEMORY = "torch.OutOfMemoryError: HIP out of memory. Tried to allocate 3.00 GiB."
WATCHDOG = "[Rank 3] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=7, OpType=ALLGATHER)"
ECC = "[rank4]: RuntimeError: CUDA error: uncorrectable ECC error encountered"
ILLEGAL = "[rank1]: torch.AcceleratorError: HIP error: an illegal memory access was encountered"
PEER = "[rank0]: torch.distributed.DistBackendError: NCCL error: remote process exited or there was a network error"
CRASH = "[rank1]: KeyError: 'rope'"
HANG = "HW Exception by GPU node-2 (Agent handle: 0x1) reason :GPU Hang"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "job.log"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (MEMORY, "out-of-memory"),
        ("RuntimeError: CUDA error: out of memory", "out-of-memory"),
        ("RuntimeError: NPU out of memory. Tried to allocate 2.00 GiB", "out-of-memory"),
        ("XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 8 bytes.", "out-of-memory"),
        ("slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch.", "out-of-memory"),
        ("RuntimeError: Rank 0, iteration 4: Unexpected result inf (message='found Inf in local loss')", "nan"),
        ("RuntimeError: Loss is not finite (global_avg_loss=nan) at step 9.", "nan"),
        ("Aborting training due to NaN loss.", "nan"),
        (WATCHDOG, "collective-timeout"),
        (HANG, "device-hang"),
        (ECC, "device-fault"),
        ("E       RuntimeError: CUDA error: uncorrectable ECC error encountered", "device-fault"),
        ("n0:7:9 [1] NCCL WARN Cuda failure 'uncorrectable ECC error encountered'", "device-fault"),
        ("[9.1] NVRM: Xid (PCI:0000:1a:00): 48, pid=7, An uncorrectable double bit error", "device-fault"),
        ("Unable to determine the device handle for GPU0000:1A:00.0: Unknown Error", "device-fault"),
        ("HW Exception by GPU node-2 (Agent handle: 0x1) reason :ECC", "device-fault"),
        ("Memory access fault by GPU node-2 on address 0x1. Reason: DRAM ECC failure.", "device-fault"),
        ("Memory access fault by GPU node-2 on address 0x1. Reason: Page not present.", "kernel-fault"),
        ("NVRM: Xid (PCI:0000:1a:00): 31, pid=7, MMU Fault", "kernel-fault"),
        ("Queue aborting with error : HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION: The agent", "kernel-fault"),
        ("RuntimeError: CUDA error: device-side assert triggered", "kernel-fault"),
        (ILLEGAL, "kernel-fault"),
        ("RESOURCE_EXHAUSTED: XLA:TPU compile permanent error. Ran out of memory in memory space", "out-of-memory"),
        ("XlaRuntimeError: RESOURCE_EXHAUSTED: Failed to allocate request for 1GiB", "out-of-memory"),
        ("ERROR [core.py:7] ValueError: No available memory for the cache blocks. Try", "out-of-memory"),
        ("ValueError: Free memory on device on startup is less than desired GPU memory utilization", "out-of-memory"),
        ("Queue aborting with error : HSA_STATUS_ERROR_OUT_OF_RESOURCES: The runtime failed", "out-of-memory"),
        ("[rank1]: RuntimeError: DefaultCPUAllocator: can't allocate memory: you tried", "out-of-memory"),
        ("MemoryError", "out-of-memory"),
        ("terminate called after throwing an instance of 'std::bad_alloc'", "out-of-memory"),
        ("n0:7:9 [1] misc/socket.cc:9 NCCL WARN socketStartConnect: Connect to n1<7> failed : No route", "network"),
        (PEER, "network"),
        (CRASH, "exit"),
        ("KeyError: 3", "exit"),
        ("validation loss at iteration 50 on validation set | lm loss value: NAN | lm loss PPL: NAN |", "nan"),
        ("[titan] - root - INFO - validate step:  3  loss:     nan  memory: 10.00GiB(12.00%)", "nan"),
        ("huggingface_hub.errors.GatedRepoError: 401 Client Error.", "access"),
        ("[ERROR] HF_TOKEN not set.", "access"),
    ],
)
def test_a_sign_is_named_with_its_line(saved, line, reason):
    problem = find_sign(saved(f"starting\n\x1b[1;31m{line}\x1b[0m\r\nChildFailedError\n"))
    assert (problem.reason, problem.lines) == (reason, (line,))


@pytest.mark.parametrize(
    "line",
    [
        "check_for_nan_in_loss_and_grad : True | number of nan iterations: 0 | distributed_timeout_minutes : 60",
        "    except torch.OutOfMemoryError:",
        "test_log.py::Lines::test_parse[CUDA error: uncorrectable ECC error encountered] PASSED [ 50%]",
        "test_alloc.py::test_raises_OutOfMemoryError PASSED",
        "W bfc_allocator.cc:501] Allocator (GPU_0_bfc) ran out of memory trying to allocate 1GiB",
        "E0101 select_algorithm.py:1] Runtime error during autotuning: CUDA out of memory. Ignoring this choice.",
        "W0101 cuda_executor.cc:1] failed to allocate 70GiB from device: CUDA_ERROR_OUT_OF_MEMORY",
        '        text = "CUDA error: uncorrectable ECC error encountered"',
        ">       assert parse('a', 'RuntimeError: uncorrectable ECC error encountered') == 2  # it's wrong",
        "E       AssertionError: assert 'uncorrectable ECC error encountered' == ''",
        "        # as after an uncorrectable ECC error encountered",
        "| GPU  Name | Volatile Uncorr. ECC |    DRAM Uncorrectable : 0",
        "NVRM: Xid (PCI:0000:1a:00): 45, pid=7, Ch 00000008",
        "n0:7:9 [1] NCCL WARN NET/IB : No device found",
        "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ",
        "[rank0]:     raise ValueError(",
        '    raise ValueError("No available memory for the cache blocks. "',
        "tune.py:3: UserWarning: CUDA out of memory at batch 64, trying 32",
    ],
)
def test_harmless_lines_are_no_sign(saved, line):
    assert find_sign(saved(line + "\n")) is None


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        ([MEMORY, HANG], "out-of-memory"),
        ([HANG, MEMORY], "device-hang"),
        ([WATCHDOG, MEMORY], "out-of-memory"),
        ([ILLEGAL, ECC], "device-fault"),
        ([WATCHDOG, PEER], "network"),
        ([PEER, CRASH, WATCHDOG], "exit"),
        ([PEER, "traceback : Signal 11 (SIGSEGV) received by PID 7"], "exit"),
        ([CRASH, MEMORY], "out-of-memory"),
        ([MEMORY, "step 1: loss 3.0", CRASH], "exit"),
        (["step 1: loss 3.0", MEMORY, "step 1: loss 3.0"], "out-of-memory"),
        ([f"[rank0]: {MEMORY}", "step 1: loss 3.0"], "out-of-memory"),
    ],
)
def test_the_cause_is_preferred_to_its_aftermath(saved, lines, reason):
    assert find_sign(saved("\n".join(lines))).reason == reason


def test_a_flood_of_signs_gives_a_few_lines(saved):
    problem = find_sign(saved("".join(f"[rank{rank // 2}] {MEMORY}\n" for rank in range(1000))))
    assert problem.lines == tuple(f"[rank{rank}] {MEMORY}" for rank in range(3))


@pytest.mark.parametrize("filler", [b"\n", b"x", b"\xff", b"\0"])
@pytest.mark.parametrize("before_boundary", [0, 10, 40])
def test_a_sign_across_two_blocks_is_found(saved, filler, before_boundary):
    problem = find_sign(saved(filler * (logs.BLOCK - before_boundary) + MEMORY.encode() + filler * logs.BLOCK))
    assert MEMORY in problem.lines[-1]
    assert len(problem.lines[-1]) <= logs.WIDTH


def test_an_endless_line_takes_little_memory(saved):
    log = saved(b"\x1b[" + b"1;" * 20_000_000 + HANG.encode())
    tracemalloc.start()
    problem, last = find_sign(log), logs.tail(log)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (problem.reason, len(last)) == ("device-hang", 1)
    assert peak < 8 * logs.BLOCK


def test_a_missing_log_is_empty(tmp_path):
    assert (find_sign(tmp_path / "none"), logs.tail(tmp_path / "none")) == (None, ())


def test_tail_shows_what_a_terminal_would(saved):
    log = saved("dropped\n\x1b[32mgreen\x1b[0m\r\n\n  \n10%\r50%\r100%\r\n\x1b]0;title\x07\tend \x00é")
    assert logs.tail(log, 3) == ("green", "100%", "\tend é")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([b"7", b"mark", b"other", b"\n", b"\r", b"\r\n", b" "])), st.integers(1, 40))
def test_blocks_of_any_size_give_the_lines_of_the_whole(saved, pieces, size):
    content = b"".join(pieces)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(logs, "BLOCK", size)
        found = list(logs.lines_with(saved(content), [b"mark", b"other"]))
        assert [logs.plain(line) for line, _ in logs.shaped_lines(saved(content), [b"mark", b"other"])] == found
    assert found == [line.decode() for line in content.splitlines() if b"mark" in line or b"other" in line]


@settings(derandomize=True, deadline=None)
@given(st.binary(), st.binary())
def test_any_bytes_give_printable_lines_and_hide_no_sign(saved, before, after):
    log = saved(b"\n".join([before.upper(), HANG.encode(), after.upper()]))
    assert find_sign(log).lines == (HANG,)
    assert not any(character < " " and character != "\t" for line in logs.tail(log) for character in line)
