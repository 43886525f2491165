"""The body of a server's reply to `/generate`, in shortfin's form, saved under $JOB_DIR."""

import re
from typing import Annotated

from msgspec import Meta, Struct

from rigrun.reader import Output, Problem, Reading, Reason, check_pattern, documents, shown


class Options(Struct, frozen=True):
    files: str = "*.json"
    answer: str = ".+"  # a regular expression for the whole of each answer

    def __post_init__(self) -> None:
        check_pattern(self.answer)


class _Answer(Struct):
    text: str


class _Exchange(Struct):
    prompt: str
    responses: Annotated[list[_Answer], Meta(min_length=1)]


class _Reply(Struct):
    responses: Annotated[list[_Exchange], Meta(min_length=1)]


def read(output: Output, options: Options) -> Reading:
    exchanges = [exchange for reply in documents(output, options.files, _Reply) for exchange in reply.responses]
    for exchange in exchanges:
        asked = re.sub(r"<\|\w+\|>", "", exchange.prompt).strip()  # an answer has no special tokens
        for text in (answer.text.strip() for answer in exchange.responses):
            if (asked and asked in text) or not re.fullmatch(options.answer, text, re.DOTALL):
                lines = (shown(f"asked: {exchange.prompt!r}"), shown(f"got: {text!r}"))
                return Reading(problem=Problem(Reason.WRONG_ANSWER, "the server's answer is wrong, or an echo", lines))
    return Reading(metrics={"right_answers": len(exchanges)})
