"""Operators in NumPy, where onnx's reference is slow, rounds to float32, overflows early or departs from the text.

Each takes the node's attributes, with their defaults, and then its operands. Among the attributes are also `opset`,
the count of `results`, the operands' `dtypes`, and `rounded`, which gives a step of the formula its rounding error.
"""

import functools
import itertools
import math

import numpy as np
from onnx import helper

from tests.python.hard_values import recurrent

erf, erfc = (np.vectorize(function, [float]) for function in (math.erf, math.erfc))


def sigmoid(x):
    return np.exp(-np.logaddexp(-x, 0))


def gelu(a, x):
    if a.approximate == b"tanh":
        return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))
    return x * (erfc(-x / math.sqrt(2)) / 2)


def shrink(a, x):
    return np.where(x < -a.lambd, x + a.bias, np.where(x > a.lambd, x - a.bias, 0))


def clip(a, x, low=None, high=None):
    low, high = (getattr(a, "min", None), getattr(a, "max", None)) if a.opset < 11 else (low, high)
    x = x if low is None else np.maximum(x, np.asarray(low, x.dtype).reshape(()))
    return x if high is None else np.minimum(x, np.asarray(high, x.dtype).reshape(()))


def checked_divisor(y):
    if y.dtype.kind in "iu" and not y.all():
        raise ZeroDivisionError
    return y


def divide(a, x, y):
    if x.dtype.kind not in "iu":
        return x / y
    return (x - np.fmod(x, checked_divisor(y))) // y


def power(a, x, y):
    if y.dtype == np.longdouble:
        # An integer exponent. The C library's power of long doubles gives inf for -inf to the power of -2**63.
        size = np.abs(x) ** y.astype(float)
        return np.where(y % 2 == 1, np.copysign(size, x), size)
    if x.dtype.kind not in "iu":
        return np.power(x, y)
    # A negative exponent leaves a fraction, which is truncated.
    exact = np.frompyfunc(lambda b, e: pow(b, e, 2**64) if e >= 0 else pow(b, -e, 2**64) * (abs(b) == 1), 2, 1)
    return np.asarray(exact(x.astype(object), y.astype(object))).astype(np.uint64).astype(x.dtype)


def total(x, axis, keepdims=True):
    return x.sum(axis, np.longdouble if x.dtype.kind == "f" else x.dtype, keepdims=keepdims)


def mean(x, axis, keepdims=True):
    sums = total(x, axis, keepdims)
    return sums / (x.size // max(np.size(sums), 1))


def log_sum_exp(x, axis, keepdims):
    most = x.max(axis, keepdims=True, initial=-np.inf)
    shift = np.where(np.isfinite(most), most, 0)
    result = np.log(total(np.exp(x - shift), axis)) + shift
    return result if keepdims else result.squeeze(axis)


def reduction(function):
    def reduce(a, x, axes=None):
        axes = getattr(a, "axes", None) if axes is None else axes
        everything = () if getattr(a, "noop_with_empty_axes", 0) else tuple(range(x.ndim))
        return function(x, everything if axes is None or not len(axes) else tuple(axes), bool(a.keepdims))

    return reduce


REDUCTIONS = {
    "Sum": total,
    "Mean": mean,
    "L1": lambda x, *how: total(np.abs(x), *how),
    "L2": lambda x, *how: np.sqrt(total(x * x, *how)),
    "SumSquare": lambda x, *how: total(x * x, *how),
    "LogSum": lambda x, *how: np.log(total(x, *how)),
    "LogSumExp": log_sum_exp,
    "Prod": lambda x, axis, keepdims: x.prod(axis, x.dtype, keepdims=keepdims),
}


def cumulative_sum(a, x, axis):
    axis = axis.item()
    turned = (lambda y: np.flip(y, axis)) if a.reverse else (lambda y: y)
    sums = np.cumsum(turned(x), axis, np.longdouble if x.dtype.kind == "f" else x.dtype)
    if a.exclusive and x.size:
        sums = np.delete(np.insert(sums, 0, 0, axis), -1, axis)
    return turned(sums)


def log_softmax(a, x):
    axes = (a.axis,) if a.opset >= 13 else tuple(range(a.axis % x.ndim, x.ndim))
    shifted = x - x.max(axes, keepdims=True, initial=-np.inf)
    return shifted - np.log(total(np.exp(shifted), axes)).astype(float)


def moments(a, x, axes):
    centre = a.rounded(mean(x, axes).astype(float))
    return centre, mean((x - centre) ** 2, axes).astype(float)


def by_channel(values, x):
    return values.reshape(values.shape + (1,) * (x.ndim - 1 - values.ndim))


def standardized(a, x, axes):
    centre, variance = moments(a, x, axes)
    return (x - centre) / np.sqrt(variance + a.epsilon)


def layer_norm(a, x, scale, bias=None):
    centre, variance = moments(a, x, tuple(range(a.axis % x.ndim, x.ndim)))
    inverse = 1 / np.sqrt(variance + a.epsilon)
    y = (x - centre) * inverse * scale + (0 if bias is None else bias)
    return y, centre.astype(np.float32), inverse.astype(np.float32)


def rms_norm(a, x, scale):
    return x / np.sqrt(mean(x * x, tuple(range(a.axis % x.ndim, x.ndim))).astype(float) + a.epsilon) * scale


def instance_norm(a, x, scale, bias):
    return standardized(a, x, tuple(range(2, x.ndim))) * by_channel(scale, x) + by_channel(bias, x)


def group_norm(a, x, scale, bias):
    y = standardized(a, x.reshape(len(x), a.num_groups, -1), 2).reshape(x.shape)
    scale, bias = (by_channel(np.repeat(each, x.shape[1] // len(each)), x) for each in (scale, bias))
    return y * scale + bias


def batch_norm(a, x, *operands):
    scale, bias, *given = (by_channel(each, x) for each in operands)
    used = moments(a, x, (0, *range(2, x.ndim))) if getattr(a, "training_mode", 0) else given
    running = (old * a.momentum + new * (1 - a.momentum) for old, new in zip(given, used, strict=True))
    return (x - used[0]) / np.sqrt(used[1] + a.epsilon) * scale + bias, *(each.ravel() for each in running)


def mean_variance_norm(a, x):
    centre, variance = moments(a, x, tuple(a.axes))
    return (x - centre) / (np.sqrt(variance) + getattr(a, "epsilon", 1e-9))


def lp_norm(a, x):
    norm = (total(np.abs(x) ** a.p, a.axis) ** (1 / a.p)).astype(float)
    return np.where(norm == 0, 0, x / norm)


def local_response_norm(a, x):
    windows = (slice(max(c - (a.size - 1) // 2, 0), c + a.size // 2 + 1) for c in range(x.shape[1]))
    squares = np.stack([(x[:, window] ** 2).sum(1) for window in windows], 1)
    return x / (a.bias + a.alpha / a.size * squares) ** a.beta


def taps(a, x, kernel, padding, beyond):
    """For each place in the kernel, the element of every window. `beyond` fills what `ceil_mode` adds to the pads."""
    rank = len(kernel)
    strides, dilations = (getattr(a, name, None) or [1] * rank for name in ("strides", "dilations"))
    pads, stated, extra, counts = getattr(a, "pads", None) or [0] * 2 * rank, [(0, 0)] * 2, [(0, 0)] * 2, []
    for i, size in enumerate(x.shape[2:]):
        span, (before, after) = (kernel[i] - 1) * dilations[i] + 1, pads[i::rank]
        if a.auto_pad.startswith(b"SAME"):
            missing = max((-(-size // strides[i]) - 1) * strides[i] + span - size, 0)
            before = (missing + (a.auto_pad == b"SAME_LOWER")) // 2
            after = missing - before
        count = (size + before + after - span) // strides[i] + 1
        if getattr(a, "ceil_mode", 0):
            count = -((span - size - before - after) // strides[i]) + 1
            count -= (count - 1) * strides[i] >= size + before
        stated.append((before, after))
        extra.append((0, strides[i]))
        counts.append(count)
    padded = np.pad(np.pad(x, stated, constant_values=padding), extra, constant_values=beyond)
    for place in itertools.product(*map(range, kernel)):
        steps = zip(place, dilations, strides, counts, strict=True)
        yield padded[..., *(slice(k * gap, k * gap + count * step, step) for k, gap, step, count in steps)]


def convolve(a, x, weight, bias=None):
    columns = np.stack(list(taps(a, x, weight.shape[2:], 0, 0)), 2)
    grouped = weight.reshape(a.group, len(weight) // a.group, -1)
    y = grouped @ columns.reshape(len(x), a.group, grouped.shape[2], math.prod(columns.shape[3:]))
    y = y.reshape(len(x), len(weight), *columns.shape[3:])
    return y if bias is None else y + by_channel(bias, y)


def convolve_transposed(a, x, weight, bias=None):
    rank, kernel = x.ndim - 2, np.array(weight.shape[2:])
    strides, gaps = (np.array(getattr(a, name, None) or [1] * rank) for name in ("strides", "dilations"))
    sizes = np.array(x.shape[2:])
    whole = (sizes - 1) * strides + (kernel - 1) * gaps + 1 + getattr(a, "output_padding", 0)
    before, after = np.reshape(getattr(a, "pads", None) or [0] * 2 * rank, (2, rank))
    if hasattr(a, "output_shape") or a.auto_pad.startswith(b"SAME"):
        excess = whole - getattr(a, "output_shape", sizes * strides)
        before = np.maximum(excess + (a.auto_pad != b"SAME_UPPER"), 0) // 2
        after = excess - before
    y = np.zeros((len(x), a.group * weight.shape[1], *(whole - np.minimum(after, 0))))
    grouped = x.reshape(len(x), a.group, x.shape[1] // a.group, sizes.prod())
    for place in itertools.product(*map(range, kernel)):
        tap = weight[..., *place].reshape(a.group, -1, weight.shape[1]).swapaxes(1, 2)
        targets = map(slice, place * gaps, place * gaps + (sizes - 1) * strides + 1, strides)
        y[..., *targets] += (tap @ grouped).reshape(*y.shape[:2], *sizes)
    y = y[..., *map(slice, before, whole - after)]
    return y if bias is None else y + by_channel(bias, y)


def average_pool(a, x):
    counts = sum(taps(a, np.ones_like(x[:1, :1]), a.kernel_shape, a.count_include_pad, 0))
    # A long sum in float64 would itself drift by more than a float64 result may.
    return (sum(taps(a, x.astype(np.longdouble), a.kernel_shape, 0, 0)) / counts).astype(x.dtype)


def max_pool(a, x):
    """A window that lies on the padding alone has no maximum, and gets NaN."""
    values = functools.reduce(np.fmax, taps(a, x.astype(float), a.kernel_shape, np.nan, np.nan))
    if a.results == 1:
        return values.astype(x.dtype)
    planes = np.arange(x.size, dtype=float).reshape(*x.shape[:2], -1)
    places = planes.reshape(x.shape, order="F" if a.storage_order else "C")
    positions = np.full(values.shape, -1.0)
    windows = (taps(a, each, a.kernel_shape, np.nan, np.nan) for each in (x.astype(float), places))
    for element, place in zip(*windows, strict=True):
        positions = np.where((positions < 0) & (element == values), place, positions)
    return values.astype(x.dtype), positions.astype(np.int64)


def gemm(a, x, y, bias=None):
    x, y = (each.swapaxes(-1, -2) if flip and each.ndim > 1 else each for each, flip in ((x, a.transA), (y, a.transB)))
    product = x @ y if a.alpha == 1 else a.alpha * (x @ y)
    return product if bias is None else product + (bias if a.beta == 1 else a.beta * bias)


def spread(a, values, x):
    """A scale or a zero point, for each element."""
    if values.size == 1 and not getattr(a, "block_size", 0):
        return values.reshape(())
    axis = a.axis % x.ndim
    if getattr(a, "block_size", 0):
        return values.take(np.arange(x.shape[axis]) // a.block_size, axis)
    return values.reshape(-1, *[1] * (x.ndim - 1 - axis))


def stated_dtype(a, name, default):
    return helper.tensor_dtype_to_np_dtype(code) if (code := getattr(a, name, 0)) else np.dtype(default)


def quotient(a, x, scale):
    precision = stated_dtype(a, "precision", scale.dtype)
    return (x.astype(precision).astype(float) / spread(a, scale, x).astype(precision).astype(float)).astype(precision)


def quantize(a, x, scale, zero=None):
    dtype = stated_dtype(a, "output_dtype", np.uint8 if zero is None else zero.dtype)
    codes = np.rint(quotient(a, x, scale).astype(float)) + (0 if zero is None else spread(a, zero, x))
    return np.clip(codes, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


def dequantize(a, x, scale, zero=None):
    steps = x.astype(float) - (0 if zero is None else spread(a, zero, x))
    return (steps * spread(a, scale, x)).astype(stated_dtype(a, "output_dtype", a.dtypes[1]))


def determinant(a, x):
    """NumPy goes through a logarithm, which costs digits unless the result is near 1."""
    exponents = np.frexp(np.abs(x).max(-1, keepdims=True, initial=0))[1]
    return np.ldexp(np.linalg.det(np.ldexp(x, -exponents)), exponents.sum((-2, -1)))


def hardmax(a, x):
    axis = a.axis % x.ndim
    rows = x if a.opset >= 13 else x.reshape(*x.shape[:axis], math.prod(x.shape[axis:]))
    y = np.zeros_like(rows)
    np.put_along_axis(y, rows.astype(float).argmax(axis, keepdims=True), 1, axis)
    return y.reshape(x.shape)


def one_hot(a, indices, depth, values):
    count, indices = int(depth.item()), indices.astype(np.int64)[..., None]
    hot = (indices == np.arange(count)) | (indices == np.arange(-count, 0))
    return np.moveaxis(np.where(hot, values[1], values[0]), -1, a.axis)


def take_slice(a, x, starts=None, ends=None, axes=None, steps=None):
    if a.opset < 10:
        starts, ends, axes = a.starts, a.ends, getattr(a, "axes", None)
    for i, (start, end) in enumerate(zip(map(int, starts), map(int, ends), strict=True)):
        axis, step = i if axes is None else axes[i], 1 if steps is None else int(steps[i])
        size = x.shape[axis]
        start, end = (bound + size * (bound < 0) for bound in (start, end))
        last = size - (step < 0)
        places = range(min(max(start, 0), last), min(max(end, -(step < 0)), last), step)
        x = x.take(np.array(places, int), axis)
    return x


def spatial(x):
    return tuple(range(2, x.ndim))


FORMULAS = {
    "Erf": lambda a, x: erf(x),
    "Gelu": gelu,
    "GeGLU": lambda a, x, y: gelu(a, x) * y,
    "Sigmoid": lambda a, x: sigmoid(x),
    "Swish": lambda a, x: x * sigmoid(a.alpha * x),
    "SwiGLU": lambda a, x, y: x * sigmoid(a.alpha * x) * y,
    "Softplus": lambda a, x: np.logaddexp(x, 0),
    "Mish": lambda a, x: x * np.tanh(np.logaddexp(x, 0)),
    "Softsign": lambda a, x: x / (1 + np.abs(x)),
    "Elu": lambda a, x: np.where(x < 0, a.alpha * np.expm1(x), x),
    "Celu": lambda a, x: np.where(x < 0, a.alpha * np.expm1(x / a.alpha), x),
    "Selu": lambda a, x: a.gamma * np.where(x < 0, a.alpha * np.expm1(x), x),
    "LeakyRelu": lambda a, x: np.where(x < 0, a.alpha * x, x),
    "PRelu": lambda a, x, slope: np.where(x < 0, slope * x, x),
    "HardSigmoid": lambda a, x: np.clip(a.alpha * x + a.beta, 0, 1),
    "HardSwish": lambda a, x: x * np.clip(x / 6 + 0.5, 0, 1),
    "Shrink": shrink,
    "Clip": clip,
    "Div": divide,
    "Mod": lambda a, x, y: (np.fmod if a.fmod else np.mod)(x, checked_divisor(y)),
    "Pow": power,
    "Mean": lambda a, *terms: sum(terms) / len(terms),
    **{f"Reduce{kind}": reduction(function) for kind, function in REDUCTIONS.items()},
    "CumSum": cumulative_sum,
    "Softmax": lambda a, x: np.exp(log_softmax(a, x)),
    "LogSoftmax": log_softmax,
    "LayerNormalization": layer_norm,
    "RMSNormalization": rms_norm,
    "InstanceNormalization": instance_norm,
    "GroupNormalization": group_norm,
    "BatchNormalization": batch_norm,
    "MeanVarianceNormalization": mean_variance_norm,
    "LpNormalization": lp_norm,
    "LRN": local_response_norm,
    "Conv": convolve,
    "ConvTranspose": convolve_transposed,
    **{op: functools.partial(recurrent.layer, op) for op in recurrent.DEFAULTS},
    "Det": determinant,
    "Slice": take_slice,
    "Hardmax": hardmax,
    "OneHot": one_hot,
    "MatMul": lambda a, x, y: x @ y,
    "Gemm": gemm,
    "AveragePool": average_pool,
    "MaxPool": max_pool,
    "LpPool": lambda a, x: sum(taps(a, np.abs(x).astype(np.longdouble) ** a.p, a.kernel_shape, 0, 0)) ** (1 / a.p),
    "GlobalAveragePool": lambda a, x: mean(x, spatial(x)),
    "GlobalMaxPool": lambda a, x: x.max(spatial(x), keepdims=True),
    "GlobalLpPool": lambda a, x: total(np.abs(x) ** a.p, spatial(x)) ** (1 / a.p),
    "QuantizeLinear": quantize,
    "DequantizeLinear": dequantize,
}
