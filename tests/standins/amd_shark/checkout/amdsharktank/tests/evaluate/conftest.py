import json
import logging
from pathlib import Path

import amdsharktank
import pytest
from amdsharktank.standin import fault, record

PATHS = [f"llama3-8b-{name}-path" for name in ("f16-model", "f8-model", "tokenizer")]
OPTIONS = ["bs", "device", "iree-device", "iree-hip-target", "iree-hal-target-device", *PATHS]


def pytest_addoption(parser):
    for name in OPTIONS:
        parser.addoption(f"--{name}")


@pytest.fixture
def evaluate(request):
    """Logs the real baseline as its result. Like the real tests, it checks only the mean."""

    def evaluate(model):
        record("pytest", " ".join([model, *(f"--{name}={request.config.getoption(f'--{name}')}" for name in OPTIONS)]))
        assert Path(amdsharktank.__file__).is_relative_to(Path.cwd())
        if fault(model) == "skip":
            pytest.skip("not this GPU")
        baseline = json.loads(Path(__file__).with_name("baseline_perplexity_scores.json").read_text())[model]
        errors = {"": [0] * 4, "one-prompt": [1.5, -1.5, 0, 0], "mean": [0.6] * 4}[fault(model)]
        values = [value + error for value, error in zip(baseline["perplexities"], errors, strict=False)]
        logging.getLogger("eval").info("\n%s", json.dumps({"perplexities": values}, indent=2))
        assert sum(errors) / 4 <= 0.5

    return evaluate
