"""Keeps as many shared allocations as a run's waiting jobs need, and tells which jobs must have their own."""

from __future__ import annotations

import math
import os
import time
from collections import Counter
from typing import Mapping, Sequence

from rigrun.node import stop_files
from rigrun.node.allocation import UNLIMITED, Size, combine, total
from rigrun.node.devices import set_aside
from rigrun.node.files import replace_text
from rigrun.node.job import Job, Run, to_script
from rigrun.node.packing.board import Board
from rigrun.node.packing.sizing import Offer, fits, pack_of, request_for, size_for
from rigrun.node.reasons import Fault, Reason
from rigrun.node.schedulers import BATCH_SCHEDULERS
from rigrun.node.schedulers.base import Phase, PollResult, RefusedError

_FIRST_NUMBER = 9000000  # so that an allocation's tag is no attempt's
_LONGEST_ENDING = 120.0  # that jobs wait to hear why an allocation ends; on a dead node it may take hours
_MOST_UNUSED = 3  # allocations in a row that end without having taken a job


class Allocations:
    def __init__(self, run: Run, board: Board) -> None:
        self.live: dict[str, Offer] = {}
        self._run, self._board, self._batch = run, board, BATCH_SCHEDULERS[run.scheduler]
        self._ended: set[str] = set()
        self._draining: set[str] = set()  # they take no more jobs
        self._ending: dict[str, float] = {}  # since when, by the scheduler's doing
        self._unused: Counter[str] = Counter()  # by kind
        self._ceilings: dict[str, Size] = {}  # by kind, below what the site has refused
        self._granted: dict[int, Offer] = {}  # by slot, the last that has started
        self._set_aside: tuple[list[str], list[str]] = [], []  # nodes, and those of them that can be avoided

    def unfinished(self) -> list[str]:
        return [tag for tag in self._board.allocations() if tag not in self._ended]

    def update(self, polled: Mapping[str, PollResult], claims: Mapping[str, str]) -> dict[str, Fault]:
        """Returns the kinds of those that were cancelled from outside."""
        cancelled = {}
        for tag, result in polled.items():
            reason = result.fault and result.fault.reason
            if reason:  # on a node that its scheduler has lost, the worker may live on
                stop_files.order_stop(self._run, tag)
            if result.phase in (Phase.QUEUED, Phase.RUNNING) and not reason:
                self._note_live(tag, is_ending=result.is_ending)
            elif offer := self.live.pop(tag, None):
                self._ended.add(tag)
                if reason is Reason.SUBMIT:  # it would be pending for ever
                    self._batch.cancel(self._run, tag, 0)
                    self._ask_for_less(offer)
                elif result.fault and reason is Reason.CANCELLED:
                    cancelled[offer.kind] = result.fault
                else:
                    self._unused[offer.kind] = 0 if tag in claims.values() else self._unused[offer.kind] + 1
            elif result.phase is not Phase.ABSENT or reason or self._board.has(tag, "status", "drain"):
                self._ended.add(tag)
        return cancelled

    def _note_live(self, tag: str, *, is_ending: bool) -> None:
        offer = self._board.read(tag, "offer") or self._board.read(tag, "asked")
        if not offer:  # the run's folder was removed
            return
        self.live[tag] = offer
        if offer.node:
            self._granted[offer.slot] = offer
        if is_ending or self._board.has(tag, "drain"):
            self._draining.add(tag)
        if is_ending and time.monotonic() - self._ending.setdefault(tag, time.monotonic()) > _LONGEST_ENDING:
            self._ended.add(tag)
            del self.live[tag]

    def taker_of(self, job: Job) -> str:
        """An allocation that can take it, a running one if there is any."""
        now, offers = time.time(), sorted(self.live.items(), key=lambda item: not item[1].node)
        return next((tag for tag, offer in offers if tag not in self._draining and fits(job, offer, now)), "")

    def provide(self, waiting: Sequence[Job], running: Mapping[str, list[Size]]) -> set[str]:
        """Returns the tags of the jobs that no shared allocation will take. `running` is by allocation."""
        self._leave_bad_nodes(waiting)
        takers, misfits = set(map(self.taker_of, waiting)), set()
        idle = [tag for tag in self.live if tag not in running and tag not in takers]
        for job in waiting:
            if self.taker_of(job) or self._ending.keys() & self.live.keys() or self._add(job, Size()):
                continue
            if not (idle and self._offer_for(job, Size())):
                misfits.add(job.tag)
            elif idle[0] in self.live:  # it makes way for one that fits
                self._give_back(idle[0])
                self._add(job, Size())
        sharing = [job for job in waiting if job.tag not in misfits]
        for kind, last in {pack_of(job).kind: job for job in sharing}.items():
            ours = [tag for tag, offer in self.live.items() if offer.kind == kind and tag not in self._draining]
            needs = [pack_of(job).need for job in sharing if pack_of(job).kind == kind]
            wanted = total([*needs, *(need for tag in ours for need in running.get(tag, ()))])
            sizes = [self.live[tag].size for tag in ours]
            while sizes and not total(sizes).holds(wanted) and (added := self._add(last, total(sizes))):
                sizes.append(added.size)
        return misfits

    def _give_back(self, tag: str) -> None:
        """A worker that runs leaves by itself, so that no job which it has just taken is lost."""
        self._board.drain(tag)
        self._draining.add(tag)
        if not self._board.has(tag, "status") and not self._batch.cancel(self._run, tag, 5):
            self._ended.add(tag)
            del self.live[tag]

    def _leave_bad_nodes(self, waiting: Sequence[Job]) -> None:
        if waiting and waiting[0].allocation and (nodes := set_aside.read(self._run)) != self._set_aside[0]:
            self._set_aside = nodes, self._batch.avoidable(waiting[0].allocation, nodes)
        for tag, offer in list(self.live.items()):
            if offer.node in self._set_aside[1]:
                self._give_back(tag)

    def _ask_for_less(self, refused: Offer) -> None:
        """A site may limit one job to less than a node."""
        half = combine(lambda amount: math.ceil(amount / 2), refused.size)
        self._ceilings[refused.kind] = Size() if half == refused.size else half

    def _offer_for(self, job: Job, held: Size) -> Offer | None:
        """What a new allocation would have, if the job fits into that."""
        assert job.allocation
        pack, taken = pack_of(job), {offer.slot for offer in self.live.values()}
        free = [slot for slot in range(pack.limit) if slot not in taken] or sorted(taken)
        node, seconds = self._batch.limits(job.allocation)
        size = size_for(job, combine(min, node, self._ceilings.get(pack.kind, UNLIMITED)), held)
        for slot in free if self._unused[pack.kind] < _MOST_UNUSED else ():
            # In the user's allocation a slot is a node, which has what it had before.
            offer = (pack.inside and self._granted.get(slot)) or Offer(pack.kind, size, seconds, slot)
            if fits(job, offer, time.time()) and offer.node not in self._set_aside[1]:
                return offer
        return None

    def _add(self, job: Job, held: Size) -> Offer | None:
        pack = pack_of(job)
        offer = self._offer_for(job, held) if len(self.live) < pack.limit else None
        if not offer or stop_files.is_stopped(self._run, ""):
            return None
        unanswered = set(self.unfinished()) - set(self.live)  # if it did arrive, the later of the two ends at once
        tag = min(unanswered, default=f"{self._run.tag}{_FIRST_NUMBER + len(self._board.allocations())}")
        folder, asked = self._board.folder_of(tag), request_for(job, offer, self._set_aside[1])
        inherited = [*job.inherited, *pack.inherited]
        worker = job._replace(tag=tag, folder=folder, command="", inherited=inherited, allocation=asked)
        os.makedirs(folder, exist_ok=True)
        self._board.write(tag, "asked", offer)
        replace_text(f"{folder}/job.sh", to_script(worker, "work"), 0o777)
        try:
            self._batch.submit_shared(worker, offer.slot)
        except RefusedError:
            self._ask_for_less(offer)
            return self._add(job, held)
        self.live[tag] = offer
        return offer
