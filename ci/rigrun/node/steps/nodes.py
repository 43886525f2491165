"""A job that runs on each of its nodes. This supervisor starts one on every node, and joins what they report."""

from __future__ import annotations

import contextlib
import shutil
import sys

from rigrun.node.attempt import Attempt, Command, Outcome
from rigrun.node.environment import ORIGINAL
from rigrun.node.files import read_text, remove
from rigrun.node.messages import decode, encode
from rigrun.node.rank_messages import Order, Report
from rigrun.node.reasons import Reason
from rigrun.node.schedulers import BATCH_SCHEDULERS
from rigrun.node.status import HOSTNAME

_MARGIN = 600  # each node keeps the job's limit itself, from when it has its image


def rendezvous(attempt: Attempt) -> None:
    """MASTER_PORT is among the job's ports."""
    if nodes := attempt.job.nodes:
        attempt.env.update(MASTER_ADDR=HOSTNAME if nodes > 1 else "127.0.0.1", NNODES=str(nodes), NODE_RANK="0")


def run_on_each(attempt: Attempt) -> Outcome:
    job, file = attempt.job, f"{attempt.job.folder}/reports"
    program = [sys.executable, "-IS", "-X", "utf8", job.program]
    launch = BATCH_SCHEDULERS[job.run.scheduler].on_each_node(job.nodes)
    order = encode(Order(job, attempt.env, dict(attempt.secrets), attempt.readable, attempt.writable))
    # The launcher would answer TERM with KILL, so the relay passes the order to stop on.
    relay = Command([*program, "relay", file, *launch, *program, "rank"], ORIGINAL, order, launch[:1])
    outcome = attempt.execute(relay, job.tree, job.timeout + _MARGIN)
    reports: list[Report] = [decode(line.encode()) for line in read_text(file).split("\n")[:-1]]
    remove(file)
    return _join(attempt, reports, outcome) if outcome.state == Reason.EXIT else outcome


def _join(attempt: Attempt, reports: list[Report], launcher: Outcome) -> Outcome:
    """The first failure is the cause, and the others follow from it."""
    job = attempt.job
    silent = sorted(set(range(job.nodes)) - {report.rank for report in reports})
    failed = [report for report in reports if not report.outcome.has_passed]
    if silent and all(report.outcome.state == Reason.CANCELLED for report in failed):
        return Outcome(Reason.EXIT, launcher.code or 1, f"rank {silent[0]} did not say how it ended")
    telling = failed[0] if failed else min(reports, key=lambda report: report.rank)
    records = [report.evidence for report in reports]
    attempt.devices = list(telling.devices)
    attempt.evidence = telling.evidence._replace(
        is_unused=any(record.is_unused for record in records),
        stranger=max(record.stranger for record in records),
        heat=max(record.heat for record in records),
    )
    if failed:
        with contextlib.suppress(OSError):
            shutil.copyfile(f"{job.folder}/nodes/{telling.rank}/hang.txt", f"{job.folder}/hang.txt")
        where = f"rank {telling.rank}, on {telling.evidence.node}"
        return telling.outcome._replace(note=": ".join(filter(None, [where, telling.outcome.note])))
    if len({record.image_digest or record.image_id for record in records}) > 1:
        return Outcome(Reason.SETUP, note="its nodes have different images under that name")
    return launcher
