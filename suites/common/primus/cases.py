"""Checks a suite's list of cases against Primus' workflow, so that one which upstream adds cannot go unrun."""

import re

from msgspec import Struct

from rigrun.reader import Output, Problem, Reading, Reason

_CONFIG = re.compile(r"examples/(?:\$\{\{.*?\}\}|\S)+\.ya?ml")


class Options(Struct, frozen=True):
    models: dict[str, list[str]]  # by framework
    elsewhere: list[str] = []  # the frameworks of the other suite


def read(output: Output, options: Options) -> Reading:
    steps = re.sub(r"(?m)(^|\s)#.*", "", (output.files / "benchmark.yaml").read_text(errors="replace"))
    frameworks = {config: config.split("/")[1] for config in _CONFIG.findall(steps)}
    named = {config: of for config, of in frameworks.items() if of not in options.elsewhere}
    if not named:
        return Reading(problem=Problem(Reason.NO_RESULTS, "Primus' benchmark.yaml names no config of this suite's"))
    present = (output.files / "configs.txt").read_text(errors="replace").splitlines()
    for framework, models in options.models.items():
        for model in models:
            # As a case finds its config: by its own name, or else the one that the workflow names for it.
            usual = f"examples/{framework}/configs/MI300X/{model}-pretrain.yaml"
            renamed = [config for config, of in named.items() if of == framework and f"/{model}-" in config]
            named.pop(renamed[0] if usual not in present and len(renamed) == 1 else usual, None)
    if named:
        message = (
            f"no case runs {len(named)} of the configs in Primus' benchmark.yaml. Add them to the suite's MODEL list"
        )
        return Reading(problem=Problem(Reason.INCOMPLETE, message, tuple(named)))
    return Reading()
