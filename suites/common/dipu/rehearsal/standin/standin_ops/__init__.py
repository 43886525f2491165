"""A stand-in for torch_dipu: NumPy arrays in and out of the operators in src/ops.cpp."""

import ctypes
from pathlib import Path

import numpy as np

_library = ctypes.CDLL(str(Path(__file__).with_name("ops.so")))


def _call(operator: str, inputs: list[np.ndarray], shape: tuple[int, ...], *sizes: int) -> np.ndarray:
    out = np.empty(shape, np.float32)
    arrays = [*(np.ascontiguousarray(array, np.float32) for array in inputs), out]
    _library[operator](*(array.ctypes for array in arrays), *map(ctypes.c_long, sizes))
    return out


def matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    (rows, inner), (right_rows, columns) = left.shape, right.shape
    if inner != right_rows:
        raise ValueError(f"cannot multiply {left.shape} by {right.shape}")
    return _call("matmul", [left, right], (rows, columns), rows, inner, columns)


def relu(values: np.ndarray) -> np.ndarray:
    return _call("relu", [values], values.shape, values.size)


def relu_backward(values: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return _call("relu_backward", [values, np.broadcast_to(gradient, values.shape)], values.shape, values.size)


def softmax(rows: np.ndarray) -> np.ndarray:
    return _call("softmax", [rows], rows.shape, *rows.shape)
