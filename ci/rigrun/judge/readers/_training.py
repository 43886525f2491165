"""What the readers of training logs share. Each framework supplies a `Format`."""

import functools
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from rigrun.judge.causes import Evidence, marks_of
from rigrun.judge.readers import Reading
from rigrun.judge.readers._series import Sample, Thinned, median
from rigrun.judge.readers._steps import RATES, Format, Layout, layout_of, number
from rigrun.judge.signs import SIGNS
from rigrun.node.evidence.logs import plain, shaped_lines, shown
from rigrun.results import Curve, Problem, Reason

WARM_UP = 2  # steps that hold the start-up cost, or look far too fast because of it
MOST_SKIPPED = 10  # in a row at the end. A loss scaler that has found its range needs only a few
_DECISIVE = [sign for sign in SIGNS if sign.decisive]


class TrainingOptions(Struct, frozen=True):
    steps: Annotated[int, Meta(ge=1)] | None = None  # how many were planned
    falling_loss: bool = False  # healthy short runs of large models can have a rising one


def read_training(log: Path, form: Format, options: TrainingOptions) -> Reading:
    training, evidence = _Training(form), Evidence(_DECISIVE)
    notices = [mark.encode() for mark in (form.plan_mark, form.end_mark, form.early_end_mark) if mark]
    layouts = functools.lru_cache(1024)(functools.partial(layout_of, form))
    for line, shape in shaped_lines(log, [form.step_mark, *notices, *marks_of(_DECISIVE)]):
        if not (layout := layouts(shape)):
            training.see_notice(text := plain(line))
            evidence.see(text)
        elif training.see_step(line, layout) and evidence.lines:
            evidence.work_went_on()
    curve = training.curve()
    problem = evidence.cause() or training.diverged or training.lost_loss() or training.shortfall(options.steps)
    problem = problem or training.lack_of_learning()
    if options.falling_loss:
        problem = problem or training.loss_not_falling(curve)
    return Reading(metrics=training.metrics(), curves={"loss": curve} if curve else {}, problem=problem)


class _Training:
    """A run as far as its log has been read. Ranks repeat each step; its first line counts, and its first loss."""

    def __init__(self, form: Format) -> None:
        self.form = form
        self.count = 0
        self.highest = -1
        self.position = -1  # the latest step logged: below the highest once training has started over
        self.line = b""
        self.layout: Layout | None = None
        self.planned = 0
        self.ended = self.ended_early = False
        self.diverged: Problem | None = None
        self.latest: tuple[bytes, Layout] | None = None
        self.peak = -1.0
        self.rates: Sample[tuple[float, ...]] = Sample()
        self.losses: Thinned[tuple[int, bytes, Layout]] = Thinned()
        self.loss_name: str | None = None  # the field in which this run logs its loss
        self.loss_step = self.curve_step = -1  # the latest step with a loss, and the highest
        self.lossless: tuple[int, bytes] | None = None  # the first step that should have had one
        self.skipped = 0  # steps since the last loss; one line may stand for many

    def see_notice(self, line: str) -> None:
        form = self.form
        if form.plan_mark and (plan := re.search(re.escape(form.plan_mark) + r"(\d{1,15})\b", line)):
            self.planned, self.ended = int(plan[1]), False
        elif form.early_end_mark and form.early_end_mark in line:
            self.ended_early = True
        elif form.end_mark and form.end_mark in line:
            self.ended = True

    def see_step(self, line: bytes, layout: Layout) -> bool:
        """Whether the step is new. This runs millions of times, so it converts only the numbers that it must."""
        step = int(number(line[layout.step]))
        if step < self.position:
            self.ended = False
        self.position, self.line, self.layout = step, line, layout
        is_suspect = not layout.is_finite or (layout.nan_steps and line[layout.nan_steps] != b"0")
        if is_suspect and not self.diverged and _has_diverged(layout.values(line)):
            self.diverged = Problem(Reason.NAN, f"its numbers became NaN or infinite at step {step}", _shown(line))
        self._see_loss(step, line, layout)
        if step <= self.highest:
            return False
        self.count, self.highest, self.latest = self.count + 1, step, (line, layout)
        if layout.memory and self.peak < (memory := number(line[layout.memory])) < math.inf:
            self.peak = memory
        if self.count > WARM_UP:
            self.rates.add(layout.rates, line)
        return True

    def _see_loss(self, step: int, line: bytes, layout: Layout) -> None:
        """Megatron leaves out a loss that is NaN. That of a skipped step is left out too, or is 0."""
        was_skipped = layout.skipped and line[layout.skipped] != b"0"
        name = layout.loss if layout.loss == "loss" or self.loss_name != "loss" else None
        if name and not (was_skipped and layout.value(line, name) == 0):
            self.loss_name, self.loss_step, self.skipped = name, step, 0
            if self.lossless and self.lossless[0] == step:
                self.lossless = None
            if name == "loss" and step > self.curve_step and (layout.is_finite or _has_finite_loss(line, layout)):
                self.curve_step = step
                self.losses.add((step, line, layout))
        elif was_skipped:
            self.skipped += int(number(line[layout.skipped or slice(0)])) * (step > self.highest)
        elif layout.is_placeholder:
            self.loss_name = self.loss_name or "other_loss"
        elif layout.is_whole and step != self.loss_step and not self.lossless:
            self.lossless = step, line

    def curve(self) -> Curve:
        return [(step, layout.value(line, "loss")) for step, line, layout in self.losses.points()]

    def metrics(self) -> dict[str, float]:
        if not self.latest:
            return {}
        values = self.latest[1].values(self.latest[0])
        found = {name: values[name] for name in RATES if math.isfinite(values.get(name, math.nan))}
        for index, name in enumerate(RATES):
            if column := [rates[index] for rates in self.rates.values if math.isfinite(rates[index])]:
                found[name] = median(column)
        if self.curve_step >= 0 and not (self.curve_step < self.highest and (self.diverged or self.lossless)):
            found["loss"] = self.curve()[-1][1]
        if self.peak >= 0:
            found["mem_gib"] = self.peak * self.form.fields["mem_gib"].scale
        return found | {"steps": self.count}

    def lost_loss(self) -> Problem | None:
        if not (self.lossless and self.loss_name):
            return None
        message = f"its loss is missing at step {self.lossless[0]}, which was not skipped: that is how a NaN is logged"
        return Problem(Reason.NAN, message, _shown(self.lossless[1]))

    def lack_of_learning(self) -> Problem | None:
        if (self.skipped and not self.loss_name) or self.skipped >= MOST_SKIPPED:
            steps = max(self.count, self.highest)
            message = f"its gradients overflowed: the last {self.skipped} of {steps} steps were skipped"
            return Problem(Reason.NAN, message, _shown(self.line))
        return None if self.loss_name else Problem(Reason.NO_RESULTS, "no step has a loss", _shown(self.line))

    def shortfall(self, required: int | None) -> Problem | None:
        if not self.layout:
            return Problem(Reason.NO_RESULTS, f"its log holds no {self.form.name} training step")
        done = self.position - self.form.first_step + 1
        own_plan = int(number(self.line[self.layout.plan])) if self.layout.plan else self.planned
        planned = max(own_plan, required or 0)
        if self.ended and not self.ended_early:
            done = max(done, own_plan or planned)  # it may log only some steps
        if done < planned:
            return Problem(Reason.INCOMPLETE, f"it stopped after {done} of {planned} steps", _shown(self.line))
        return None

    def loss_not_falling(self, curve: Curve) -> Problem | None:
        if len(curve) < 2:
            return Problem(Reason.NO_RESULTS, "its log holds fewer than two losses, so none can be seen to fall")
        if (last := curve[-1][1]) >= (first := curve[0][1]):
            message = f"its loss did not fall: it went from {first:g} to {last:g}"
            return Problem(Reason.THRESHOLD, message, _shown(self.line))
        return None


def _shown(line: bytes) -> tuple[str]:
    return (shown(plain(line)),)


def _has_finite_loss(line: bytes, layout: Layout) -> bool:
    return math.isfinite(layout.value(line, "loss"))


def _has_diverged(values: Mapping[str, float]) -> bool:
    # FP16's loss scaler meets infinite gradients as a matter of course, and skips those steps.
    bad_gradient = not math.isfinite(values.get("grad_norm", 0)) and not values.get("skipped")
    bad_loss = not math.isfinite(values.get("loss", values.get("other_loss", 0))) or "bad_loss" in values
    return bad_gradient or bad_loss or values.get("nan_steps", 0) > 0
