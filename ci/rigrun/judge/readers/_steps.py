"""How a framework writes a training step, and where the numbers stand in one such line."""

import math
import re
from collections.abc import Mapping

from msgspec import Struct

from rigrun.node.evidence.logs import plain, without_escapes

RATES = ("tokens_per_s", "tflops", "step_s")
_SURELY_FINITE = re.compile(r"[-+]?[0,.]{1,99}(?:[eE][-+]?00?)?")  # as a shape


class Field(Struct, frozen=True):
    """A number in a step's line."""

    pattern: re.Pattern[str]
    scale: float


def after(label: str, scale: float = 1) -> Field:
    """The number that follows the pattern `label`, such as 1,018.20, 1.18E+01 or nan. The label holds no digit."""
    return Field(re.compile(label + r"\s*([-+]?(?i:\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?|nan|inf))"), scale)


class Format(Struct, frozen=True, kw_only=True):
    """How one framework logs its training."""

    name: str
    step_mark: bytes  # in every step's line; the log is searched for it
    step: re.Pattern[str]  # with the group `step`, and `plan` if the line has it
    # RATES, loss, other_loss, bad_loss, mem_gib, grad_norm, skipped, nan_steps; a line may lack any
    fields: Mapping[str, Field]
    first_step: int = 1
    plan_mark: str | None = None  # is followed by the number of steps planned
    end_mark: str | None = None
    early_end_mark: str | None = None  # takes back the end mark that follows it
    has_placeholder: bool = False  # a negative loss is that of a pipeline stage which has none


class Layout:
    """Serves all lines of one shape, so that no pattern runs on the lines themselves."""

    def __init__(self, form: Format, found: re.Match[str], places: list[int]) -> None:
        def span(match: re.Match[str], group: int | str) -> slice:
            return slice(places[match.start(group)], places[match.end(group) - 1] + 1)

        numbers = {name: field.pattern.search(found.string, found.end()) for name, field in form.fields.items()}
        shapes = {name: number[1] for name, number in numbers.items() if number}
        self.is_placeholder = form.has_placeholder and shapes.get("loss", "").startswith("-0")
        if self.is_placeholder:
            del numbers["loss"]
        self.spans = {name: span(number, 1) for name, number in numbers.items() if number}
        self.scales = {name: form.fields[name].scale for name in self.spans}
        self.step = span(found, "step")
        self.plan = span(found, "plan") if "plan" in found.re.groupindex else None
        self.skipped, self.nan_steps = self.spans.get("skipped"), self.spans.get("nan_steps")
        self.memory = self.spans.get("mem_gib")
        self.loss = "loss" if "loss" in self.spans else "other_loss" if "other_loss" in self.spans else None
        self.is_whole = "skipped" in shapes or "grad_norm" in shapes  # both follow the loss
        self._rates = [(self.spans.get(name), self.scales.get(name, 1)) for name in RATES]
        self.is_finite = all(map(_SURELY_FINITE.fullmatch, shapes.values()))

    def value(self, line: bytes, name: str) -> float:
        return number(line[self.spans[name]]) * self.scales[name]

    def rates(self, line: bytes) -> tuple[float, ...]:
        return tuple([number(line[span]) * scale if span else math.nan for span, scale in self._rates])

    def values(self, line: bytes) -> dict[str, float]:
        return {name: self.value(line, name) for name in self.spans}


def layout_of(form: Format, shape: bytes) -> Layout | None:
    """None unless it is a step's line."""
    if form.step_mark not in shape:
        return None
    text, places = without_escapes(shape)
    found = form.step.search(text)
    return Layout(form, found, places) if found else None


def number(text: bytes) -> float:
    try:
        return float(text)
    except ValueError:
        return float(plain(text).replace(",", ""))
