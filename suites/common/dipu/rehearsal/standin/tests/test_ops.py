"""Each operator of the stand-in against NumPy."""

import numpy as np
import pytest
import standin_ops as ops


@pytest.fixture(params=[(1, 1), (3, 7), (32, 16)], ids=str)
def values(request):
    return np.random.default_rng(0).normal(size=request.param)


def test_matmul(values):
    np.testing.assert_allclose(ops.matmul(values, values.T), values @ values.T, atol=1e-4)


def test_matmul_refuses_shapes_that_do_not_fit():
    with pytest.raises(ValueError, match="cannot multiply"):
        ops.matmul(np.ones((2, 3)), np.ones((2, 3)))


def test_relu(values):
    np.testing.assert_allclose(ops.relu(values), np.maximum(values, 0), atol=1e-6)


def test_relu_backward(values):
    np.testing.assert_allclose(ops.relu_backward(values, values + 1), (values > 0) * (values + 1), atol=1e-6)


@pytest.mark.parametrize("offset", [0, 200])
def test_softmax(values, offset):
    expected = np.exp(values) / np.exp(values).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(ops.softmax(values + offset), expected, atol=1e-4)
