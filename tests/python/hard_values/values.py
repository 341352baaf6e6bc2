"""The kinds of hard values. Each replaces some or all elements of an ordinary array."""

import ml_dtypes
import numpy as np

FLOATS = ("float32", "float64", "float16", "bfloat16")
INTEGERS = tuple(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))


def is_float(array):
    return array.dtype.name in FLOATS


def is_integer(array):
    return array.dtype.name in INTEGERS


def sprinkled(rng, x, values):
    """From one element to half of them, so that some results read none."""
    x = x.copy()
    count = rng.choice([1, 1, 3, max(x.size // 2, 1)])
    x.reshape(-1)[rng.integers(x.size, size=count)] = rng.choice(np.array(values, x.dtype), count)
    return x


def huge(rng, x, limits):
    """Near the limit, or so that squares just fit, or so that only exponentials overflow."""
    top = float(limits.max)
    return x / max(np.abs(x).max(), 1e-9) * rng.choice([top, top**0.5 * 2, top**0.4, np.log(top) * 1.2])


def tiny(rng, x, limits):
    least = float(limits.smallest_normal)
    return x * rng.choice([least / 16, least * 4, least**0.4, float(limits.eps)])


def zeros(rng, x, limits):
    signed = np.copysign(0, rng.choice([x, -np.ones_like(x), np.ones_like(x)]))
    return signed if rng.random() < 0.6 else sprinkled(rng, x, [0.0, -0.0])


def infinities(rng, x, limits):
    return sprinkled(rng, x, [[np.inf], [-np.inf], [np.inf, -np.inf]][rng.integers(3)])


def masked(rng, x, limits):
    """Whole rows and windows, as a mask leaves them."""
    hidden = rng.random([size if rng.random() < 0.4 else 1 for size in x.shape]) < 0.6
    return np.where(hidden, rng.choice([-np.inf, float(limits.min)]), x)


def nans(rng, x, limits):
    return sprinkled(rng, x, [np.nan])


def constant_rows(rng, x, limits):
    varying = rng.integers(max(x.ndim, 1))
    return np.zeros_like(x) + rng.uniform(-4, 4, x.shape[:varying] + (1,) * (x.ndim - varying))


def large_mean(rng, x, limits):
    return x + rng.choice([-1, 1]) * float(limits.eps) ** -rng.choice([0.3, 0.5])


def outlier(rng, x, limits):
    x = x.copy()
    x.reshape(-1)[rng.integers(x.size)] = rng.choice([-1, 1]) * min(float(limits.eps) ** -1.3, float(limits.max))
    return x


def whole(rng, x, limits):
    return rng.integers(-2, 3, x.shape) if rng.random() < 0.5 else rng.choice([-1, 1], x.shape)


def edges(rng, x, limits):
    """Where operators change their formula, round, or leave the range of an integer."""
    sizes = [0, 0.5, 1, 1 + float(limits.eps), 1.5, 2, 2.5, 2.5004, 3, 6, 20, 100, 127.5, 255.5, 2.0**31, 2.0**63]
    sizes += [float(limits.max), float(limits.smallest_subnormal), np.inf, np.nan]
    return rng.choice(sizes, x.shape) * rng.choice([-1, 1], x.shape)


def near_limits(rng, x, limits):
    steps = rng.integers(0, 3, x.shape).astype(x.dtype)
    low, high = limits.min + steps, limits.max - steps
    return [high, low, np.where(rng.random(x.shape) < 0.5, low, high)][rng.integers(3)]


def any_bits(rng, x, limits):
    numbers = rng.integers(limits.min, limits.max, x.shape, x.dtype, endpoint=True)
    return numbers >> x.dtype.type(rng.choice([0, 2, limits.bits // 2]))


def some_limits(rng, x, limits):
    return sprinkled(rng, x, [limits.min, limits.max, limits.max // 2 + 1, 0, 1, -1 if limits.min else 2])


FLOAT_KINDS = (huge, tiny, zeros, infinities, masked, nans, constant_rows, large_mean, outlier, whole, edges)
INTEGER_KINDS = (near_limits, any_bits, some_limits)


def hardened(rng, array, kind):
    """`kind` is one of `FLOAT_KINDS`. An array of integers draws one of its own kinds."""
    if not array.size:
        return array
    with np.errstate(all="ignore"):
        if is_float(array):
            return np.array(kind(rng, array.astype(float), ml_dtypes.finfo(array.dtype))).astype(array.dtype)
        return np.array(INTEGER_KINDS[rng.integers(3)](rng, array, np.iinfo(array.dtype))).astype(array.dtype)
