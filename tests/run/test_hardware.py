"""What a run's attempts say of its devices."""

import pytest

from rigrun.results import JobResult, Reason
from rigrun.run.hardware import Hardware

OTHERS = " ".join(f"p{number}@{number % 7 + 1}+" for number in range(20))
OUTCOMES = {
    "+": ("passed", None),
    "-": ("failed", Reason.EXIT),
    "!": ("errored", Reason.DEVICE_FAULT),
    "<": ("errored", Reason.BASELINE),
}


def after(story):
    """`a@0+` is a pass of job a on device 0, and so on."""
    hardware = Hardware()
    for number, word in enumerate(story.split()):
        job, devices = word[:-1].split("@")
        status, reason = OUTCOMES[word[-1]]
        result = JobResult(
            suite="s",
            name=job,
            status=status,
            reason=reason,
            cluster="c",
            host="h",
            devices=tuple(devices),
            attempts=number,
            started=number * 2,
        )
        hardware.note(job, result, is_repeated=bool(reason))
    return hardware


@pytest.mark.parametrize(
    ("story", "aside", "named"),
    [
        (f"a@0- o@7+ b@0- c@0- a@1+ b@2+ c@3+ {OTHERS}", "0", "0"),
        (f"a@0- o@7+ b@0- c@0- {OTHERS}", "0", ""),  # nothing shows that they pass elsewhere
        ("a@0- o@1+ b@0- c@0- a@1+ b@1+ c@1+", "0", ""),  # too few attempts to tell it from chance
        (f"a@0- o@7+ b@0- c@0- a@1- b@2- c@3- {OTHERS}", "", ""),
        (f"a@0- b@0- d@0+ c@0- a@1+ b@2+ c@3+ {OTHERS}", "", ""),
        (f"a@0- o@7+ b@0- c@0- d@1- e@2- f@3- g@4- a@1+ b@2+ c@3+ d@2+ e@1+ f@4+ g@3+ {OTHERS}", "0", ""),
        (f"a@0- o@7+ b@0- c@0- d@8- n@7+ e@8- f@8- a@1+ b@2+ c@3+ d@2+ e@1+ f@4+ {OTHERS}", "08", "08"),
        (f"a@0< o@7+ b@0< c@0< {OTHERS}", "", ""),
        ("a@0- b@0- c@0- d@1- e@1- f@1-", "", ""),
        ("a@0- d@1- b@0- e@1- c@0- f@1- p@2+ q@3+", "01", ""),
        (f"{OTHERS} a@0- b@0- c@0- a@1+ b@2+ c@3+", "", ""),  # nothing else began meanwhile, so it gets one more job
        (f"{OTHERS} a@0- b@0- c@0- a@1+ b@2+ c@3+ d@0- d@1+", "0", "0"),
        ("a@0! a@1+", "0", "0"),
        ("a@0! a@1! a@2!", "", ""),
        ("a@01! a@23+", "", ""),
    ],
)
def test_only_evidence_that_chance_does_not_explain_names_a_device(story, aside, named):
    hardware = after(story)
    assert "".join(unit.device for unit in hardware.set_aside("c")) == aside
    assert "".join(entry.device for entry in hardware.bad()) == named


def test_a_retry_keeps_off_its_own_device_first_and_then_off_those_that_only_fail():
    hardware = after("a@0- b@1- c@2+ d@2-")
    assert [unit.device for unit in hardware.to_avoid("b", "c")] == ["1", "0"]
    assert hardware.to_avoid("fresh", "c") == []
