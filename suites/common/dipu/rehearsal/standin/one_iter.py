"""One training iteration of a two-layer classifier on the stand-in's operators, compared with a baseline.

baseline.json is the same iteration in NumPy's float64.
"""

import json
import sys
from pathlib import Path

import numpy as np
import standin_ops as ops


def wave(rows: int, columns: int) -> np.ndarray:
    """The same numbers in any version of NumPy."""
    return np.sin(np.arange(1, rows * columns + 1) ** 2).reshape(rows, columns)


def iterate() -> dict[str, list[float]]:
    inputs, labels = wave(8, 5), np.eye(3)[np.arange(8) % 3]
    first, second = wave(5, 4) / 2, wave(4, 3) / 2

    def forward() -> tuple[np.ndarray, np.ndarray, float]:
        hidden = ops.matmul(inputs, first)
        chances = ops.softmax(ops.matmul(ops.relu(hidden), second))
        return hidden, chances, float(-np.log((chances * labels).sum(axis=1)).mean())

    hidden, chances, before = forward()
    slope = (chances - labels) / len(inputs)
    first -= 0.5 * ops.matmul(inputs.T, ops.relu_backward(hidden, ops.matmul(slope, second.T)))
    second -= 0.5 * ops.matmul(ops.relu(hidden).T, slope)
    return {"loss": [before, forward()[2]], "first": first.ravel().tolist(), "second": second.ravel().tolist()}


if __name__ == "__main__":
    result, baseline = iterate(), json.loads(Path(__file__).with_name("baseline.json").read_text())
    error = np.max([np.abs(np.subtract(result[name], baseline[name])).max() for name in baseline])
    print(f"loss {result['loss'][0]:.6f} -> {result['loss'][1]:.6f}; the baseline is at most {error:.1e} away")
    Path(sys.argv[1]).write_text(json.dumps({"loss": result["loss"][1], "baseline_error": float(error)}))
