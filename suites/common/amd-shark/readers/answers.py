"""A model's answers in a log, each under `---- Prompt 1 ----` and `---- Response 1 ----`. An echo is no answer."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from rigrun.reader import Output, Problem, Reading, Reason, end_of, shown

_PROMPT = re.compile(r"^-{4,} Prompt \d+ -{4,}\n", re.MULTILINE)
_RESPONSE = re.compile(r"^-{4,} Response \d+ -{4,}$", re.MULTILINE)
# validate_numerics.sh adds its own verdict after each answer, and then the next prompt.
_VERDICT = re.compile(r"^Response (?:matches|did not match) for prompt ", re.MULTILINE)


class Options(Struct, frozen=True):
    expected: Annotated[tuple[Annotated[str, Meta(pattern=r"\w")], ...], Meta(min_length=1)]  # one for each prompt


def read(output: Output, options: Options) -> Reading:
    parts = (_RESPONSE.split(part, maxsplit=1) for part in _PROMPT.split(end_of(output.log))[1:])
    exchanges = [(part[0], _VERDICT.split(part[1])[0].strip()) for part in parts if len(part) == 2]
    if len(exchanges) != len(options.expected):
        message = f"its log holds {len(exchanges)} answers for {len(options.expected)} prompts"
        return Reading(problem=Problem(Reason.INCOMPLETE if exchanges else Reason.NO_RESULTS, message))
    wrong = tuple(
        shown(f"prompt {number}: expected {expected!r}, got {answer!r}")
        for number, ((prompt, answer), expected) in enumerate(zip(exchanges, options.expected, strict=True), 1)
        if not _says(answer, expected, prompt)
    )
    right = len(exchanges) - len(wrong)
    problem = Problem(Reason.WRONG_ANSWER, f"{right} of {len(exchanges)} answers are right", wrong) if wrong else None
    return Reading(metrics={"right_answers": right}, problem=problem)


def _says(answer: str, expected: str, prompt: str) -> bool:
    """Whether the expected words occur with no neighbour that they have in the prompt, as `Yes or` would be."""
    said, wanted, asked = (re.findall(r"\w+", text) for text in (answer, expected, prompt))
    echoes = {pair for place in _places(wanted, asked) for pair in place}
    return any(echoes.isdisjoint(place) for place in _places(wanted, said))


def _places(wanted: list[str], words: list[str]) -> list[set[tuple[int, str]]]:
    """For each occurrence, the words before (-1) and after it."""
    sides = (-1, len(wanted))
    starts = (at for at in range(len(words)) if words[at : at + len(wanted)] == wanted)
    return [{(side, words[at + side]) for side in sides if 0 <= at + side < len(words)} for at in starts]
