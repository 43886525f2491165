"""What a supervisor saw of an attempt's devices, as a part of its result."""

import re

import msgspec
from msgspec.structs import replace

from rigrun.node.record import Record
from rigrun.plan.job import Job
from rigrun.results import JobResult, Problem, Reason, Usage

UNUSED = Problem(Reason.DEVICE_UNUSED, "it never touched its devices; if that is meant, say 'may_idle: true'")
_NO_MEMORY = re.compile(r"out.?of.?memory|RESOURCE_EXHAUSTED|ALLOC_FAILED", re.IGNORECASE)
# Heat and company change speeds. Any other metric may be a result of the computation.
_SPEED = re.compile(
    r"speed|throughput|tput|flops|bandwidth|latency|time|seconds|per_s|ttft|tpot|intvty|(^|_)([mun]?s|[tqf]ps)(_|$)",
    re.IGNORECASE,
)


def with_devices(result: JobResult, job: Job, record: Record) -> JobResult:
    names = record.numbers  # a job may see them numbered from 0
    result = replace(
        result,
        node=record.node,
        devices=tuple(names.get(device, device) for device in result.devices),
        faults={names.get(device, device): why for device, why in record.faults.items()},
        usage=msgspec.convert(record.usage, Usage) if record.usage else None,
    )
    company = record.stranger or ("it shared its device" if record.had_company else "")
    if company and result.status == "failed" and _only_ran_out_of_memory(result):
        message = f"it ran out of memory while {company}"
        return replace(result, status="errored", reason=Reason.DEVICE_BUSY, message=message, disturbed=company)
    return replace(result, disturbed=record.stranger or record.heat) if job.spec.metrics else result


def _only_ran_out_of_memory(result: JobResult) -> bool:
    """Another attempt must not hide a test that failed for its own reasons. `lines` has one for each failure."""
    if result.reason is Reason.TESTS:
        return all(map(_NO_MEMORY.search, result.lines))
    return result.reason is Reason.OUT_OF_MEMORY


def excused_metrics(job: Job, record: Record) -> list[str]:
    """Those whose bounds a disturbance may have broken."""
    return [name for name in job.spec.metrics if _SPEED.search(name)] if record.stranger or record.heat else []


def disturbance(record: Record) -> Problem:
    reason = Reason.DEVICE_BUSY if record.stranger else Reason.DEVICE_FAULT
    return Problem(reason, f"its measurements do not count, as {record.stranger or record.heat}")
