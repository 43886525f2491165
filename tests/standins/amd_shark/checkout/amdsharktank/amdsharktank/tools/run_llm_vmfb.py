"""Replays the three real prompts, with right answers in place of the sample's noise."""

import re
import sys

from amdsharktank.standin import SAMPLES, fault

log = (SAMPLES / "run_llm_vmfb_fail.log").read_text()
second = "Yes or No ?" if fault("numerics") == "echo" else "Yes"
answers = iter(["The capital of the United States is Washington, D.C.", second, "2, 3, 5, 7, 11, 13, 17, 19, 23, 29"])
if fault("numerics") != "noise":
    log = re.sub(r"(?<=Response 1 --------\n).*", lambda _: next(answers), log)
print(log)
sys.exit(134 if fault("numerics") == "crash" else 0)
