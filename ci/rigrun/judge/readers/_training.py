"""What the readers of training logs share. Each framework supplies a `Format`."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from rigrun.judge import signs
from rigrun.judge.logs import lines_with, shown
from rigrun.judge.readers import Reading
from rigrun.judge.readers._series import Median, ThinnedCurve
from rigrun.results import Problem, Reason

WARM_UP = 2  # steps that hold the start-up cost, or look far too fast because of it
RATES = ("tokens_per_s", "tflops", "step_s")


class TrainingOptions(Struct, frozen=True):
    steps: Annotated[int, Meta(ge=1)] | None = None  # how many were planned
    falling_loss: bool = False  # healthy short runs of large models can have a rising one


class Field(Struct, frozen=True):
    """A number in a step's line."""

    pattern: re.Pattern[str]
    scale: float


def after(label: str, scale: float = 1) -> Field:
    """The number that follows the pattern `label`, such as 1,018.20, 1.18E+01 or nan."""
    return Field(re.compile(label + r"\s*([-+]?(?i:\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?|nan|inf))"), scale)


class Format(Struct, frozen=True, kw_only=True):
    """How one framework logs its training."""

    name: str
    step_mark: bytes  # in every step's line; the log is searched for it
    step: re.Pattern[str]  # with the group `step`, and `plan` if the line has it
    fields: Mapping[str, Field]  # RATES, loss, mem_gib, grad_norm, skipped, nan_steps; a line may lack any
    first_step: int = 1
    plan_mark: str | None = None  # is followed by the number of steps planned
    end_mark: str | None = None
    early_end_mark: str | None = None  # takes back the end mark that follows it


def read_training(log: Path, form: Format, options: TrainingOptions) -> Reading:
    training, evidence = _Training(form), signs.Evidence()
    notices = [mark.encode() for mark in (form.plan_mark, form.end_mark, form.early_end_mark) if mark]
    for line in lines_with(log, [form.step_mark, *notices, *signs.MARKS]):
        if not (step := form.step.search(line)):
            training.see_notice(line)
            evidence.see(line)
        elif training.see_step(step):
            evidence.work_went_on()
    problem = evidence.cause() or training.diverged or training.shortfall(options.steps)
    if options.falling_loss:
        problem = problem or training.loss_not_falling()
    curve = training.losses.points()
    return Reading(metrics=training.metrics(), curves={"loss": curve} if curve else {}, problem=problem)


class _Training:
    """A run as far as its log has been read. Ranks repeat each step; its first line counts."""

    def __init__(self, form: Format) -> None:
        self.form = form
        self.count = 0
        self.highest = -1
        self.position = -1  # the latest step logged: below the highest once training has started over
        self.line = ""
        self.planned = 0
        self.ended = self.ended_early = False
        self.diverged: Problem | None = None
        self.latest: dict[str, float] = {}
        self.peak: dict[str, float] = {}
        self.rates = {name: Median() for name in RATES}
        self.losses = ThinnedCurve()

    def see_notice(self, line: str) -> None:
        form = self.form
        if form.plan_mark and (plan := re.search(re.escape(form.plan_mark) + r"(\d{1,15})\b", line)):
            self.planned, self.ended = int(plan[1]), False
        elif form.early_end_mark and form.early_end_mark in line:
            self.ended_early = True
        elif form.end_mark and form.end_mark in line:
            self.ended = True

    def see_step(self, found: re.Match[str]) -> bool:
        """Whether the step is new."""
        line, step = found.string, int(found["step"])
        if step < self.position:
            self.ended = False
        self.position, self.line = step, line
        if "plan" in found.re.groupindex:
            self.planned = int(found["plan"])
        values = {
            name: float(number[1].replace(",", "")) * field.scale
            for name, field in self.form.fields.items()
            if (number := field.pattern.search(line, found.end()))
        }
        if not self.diverged and _has_diverged(values):
            self.diverged = Problem(Reason.NAN, f"its numbers became NaN or infinite at step {step}", (shown(line),))
        if step <= self.highest:
            return False
        self._record(step, {name: value for name, value in values.items() if math.isfinite(value)})
        return True

    def _record(self, step: int, values: dict[str, float]) -> None:
        self.count, self.highest, self.latest = self.count + 1, step, values
        if "loss" in values:
            self.losses.add(step, values["loss"])
        if "mem_gib" in values:
            self.peak["mem_gib"] = max(values["mem_gib"], self.peak.get("mem_gib", 0))
        if self.count > WARM_UP:
            for name in RATES:
                if name in values:
                    self.rates[name].add(values[name])

    def metrics(self) -> dict[str, float]:
        if not self.count:
            return {}
        latest = {name: self.latest[name] for name in (*RATES, "loss") if name in self.latest}
        medians = {name: median.value() for name, median in self.rates.items() if median.count}
        return latest | medians | self.peak | {"steps": self.count}

    def shortfall(self, required: int | None) -> Problem | None:
        if not self.count:
            return Problem(Reason.NO_RESULTS, f"its log holds no {self.form.name} training step")
        done = self.position - self.form.first_step + 1
        planned = max(self.planned, required or 0)
        if self.ended and not self.ended_early:
            done = max(done, self.planned or planned)  # it may log only some steps
        if done < planned:
            return Problem(Reason.INCOMPLETE, f"it stopped after {done} of {planned} steps", (shown(self.line),))
        return None

    def loss_not_falling(self) -> Problem | None:
        losses = [loss for _, loss in self.losses.points()]
        if len(losses) < 2:
            return Problem(Reason.NO_RESULTS, "its log holds fewer than two losses, so none can be seen to fall")
        if losses[-1] >= losses[0]:
            message = f"its loss did not fall: it went from {losses[0]:g} to {losses[-1]:g}"
            return Problem(Reason.THRESHOLD, message, (shown(self.line),))
        return None


def _has_diverged(values: Mapping[str, float]) -> bool:
    # FP16's loss scaler meets infinite gradients as a matter of course, and skips those steps.
    bad_gradient = not math.isfinite(values.get("grad_norm", 0)) and not values.get("skipped")
    return bad_gradient or not math.isfinite(values.get("loss", 0)) or values.get("nan_steps", 0) > 0
