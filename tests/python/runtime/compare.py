import numpy as np

TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 1e-4, "float64": 1e-6}


def assert_same(ours, theirs, tolerance=None):
    """Equal dtypes and shapes, and values that are equal or, for floats, close."""
    for result, expected in zip(ours, theirs, strict=True):
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        if result.dtype.name in TOLERANCES:
            close = tolerance or TOLERANCES[result.dtype.name]
            np.testing.assert_allclose(result.astype(float), expected.astype(float), rtol=close, atol=close)
        else:
            np.testing.assert_array_equal(result, expected)
