"""One run of the reference, which uses the freedoms of latitude.py at random."""

import numpy as np

from tests.python.hard_values import latitude
from tests.python.hard_values.formulas import FORMULAS, quotient
from tests.python.hard_values.values import is_float, is_integer


def working_limits(dtype):
    return np.finfo(np.float32 if dtype.name in ("float32", "float16", "bfloat16") else np.float64)


def fits(x, dtype):
    x, limits = x.astype(np.longdouble), np.iinfo(dtype)
    return (x >= np.longdouble(limits.min)) & (x <= np.longdouble(limits.max))


def has_nan(x):
    return x is not None and is_float(x) and np.isnan(x).any()


def selects(operator):
    """Whether this is a variant of an operator that only moves or compares elements."""
    if operator.op.startswith("Scatter"):
        return operator.variant in ("", "none", "max", "min")
    return operator.op in ("Resize", "Upsample") and operator.variant == "nearest"


def rounds(operator, operands):
    a = operator.attributes
    if operator.op in latitude.EXACT or selects(operator):
        return False
    scaled = operator.variant == "mean" or (operator.op == "Gemm" and (a.alpha, a.beta) != (1, 1))
    return scaled or operator.op in latitude.THROUGH_REALS or any(x is not None and is_float(x) for x in operands)


def degree_of(operator):
    if operator.op.endswith("LpPool"):
        return operator.attributes.p
    return latitude.DEGREES.get("ReduceProd" if operator.variant == "mul" else operator.op, 0)


def left_open(operator, position, x, limits):
    """The elements of an operand for which the results that read them are open."""
    op, size, degree = operator.op, np.abs(x), degree_of(operator)
    found = np.zeros(x.shape, bool)
    if degree:
        found |= np.isfinite(x) & (size > (float(limits.max) / 4 / max(x.size, 64)) ** (1 / degree))
    if op in latitude.ROOTS or operator.variant == "mul":
        found |= (x != 0) & (size < float(limits.smallest_normal / limits.eps) ** (1 / degree))
    if op in latitude.ONLY_FINITE or (op in latitude.FINITE_WEIGHTS and position == 1):
        found |= ~np.isfinite(x)
    if op in latitude.SHIFTING:
        found |= x == np.inf
    return found


def error_of_sums(operator, operands, data, eps):
    """None if they are exact."""
    sizes = [np.nan_to_num(np.abs(x), posinf=0) if i in data else x for i, x in enumerate(operands)]
    if operator.op == "Conv":
        # A fast convolution mixes the weights within a window.
        sizes[1] = (sizes[1] + sizes[1].mean(tuple(range(2, sizes[1].ndim)), keepdims=True)) / 2
    bound = np.abs(operator.compute(sizes)[0])
    if (bound < 0.125 / eps).all() and all((operands[i] % 1 == 0).all() for i in data):
        return None
    if operator.op not in latitude.PRODUCTS:
        return 0
    terms = np.abs(operator.compute([np.ones_like(x) if i in data else x for i, x in enumerate(operands)])[0])
    return bound * (eps * np.maximum(terms * latitude.DRIFT / latitude.ULPS, 0.25))


def largest_nearby(x):
    """A cubic weight is a difference, so a small one is as inexact as its large neighbour."""
    size = np.nan_to_num(np.abs(x), posinf=0)
    for axis in range(x.ndim)[-2:]:
        size = np.maximum.reduce([size.take(np.arange(x.shape[axis]) + i, axis, mode="clip") for i in range(-2, 3)])
    return size


def error_of_fusing(op, operands, limits):
    if op not in ("Add", "Sub", "Mul") or all((x % 1 == 0).all() for x in operands):
        return 0
    a, b = map(np.abs, operands)
    error = float(limits.smallest_subnormal) if op == "Mul" else float(limits.eps) * np.fmax(a, b)
    return np.where((a > 0) & (b > 0), error, 0)


def error_of_cancelling(op, operands, eps):
    if op not in latitude.CANCELLING:
        return 0
    gate = np.fmin(np.abs(operands[0]), 1) if op in ("Gelu", "GeGLU", "HardSwish") else 1
    return eps * gate * (np.abs(operands[1]) if op == "GeGLU" else 1)


class Trial:
    """Without a generator it uses no freedom."""

    def __init__(self, rng, may_fuse):
        self.rng, self.may_fuse = rng, may_fuse
        self.is_mild = rng is not None and rng.random() < 0.2
        """Whether all that is open stays finite. Otherwise NaN would hide that a result depends on it."""
        self.unrounded = {}
        """By the identity of each half that an operator has rounded: the half, and the float32 that it was."""

    def as_passed(self, x):
        if self.rng is None or id(x) not in self.unrounded:
            return x
        return self.unrounded[id(x)][self.rng.integers(2)]

    def noise(self, x, size):
        if self.rng is None:
            return x
        moved = x + size * self.rng.uniform(-latitude.ULPS, latitude.ULPS, x.shape)
        return np.where(np.isfinite(x) & (size > 0), moved, x)

    def among(self, where, x, options):
        if self.rng is None or not np.any(where):
            return x
        # One choice for all reaches the extremes of a sum or a maximum, and one for each reaches the rest.
        shape = x.shape if self.rng.random() < 0.5 else ()
        return np.where(where, np.array(options, x.dtype)[self.rng.integers(len(options), size=shape)], x)

    def anything(self, where, x):
        if is_integer(x):
            return self.among(where, x, [np.iinfo(x.dtype).min, np.iinfo(x.dtype).max, 0, 1])
        if self.is_mild:
            return np.where(where, np.copysign(self.rng.uniform(0.5, 1), x), x).astype(x.dtype)
        return self.among(where, x, [np.nan, np.inf, -np.inf, 0, 1])

    def run(self, operator, operands):
        operator.attributes.dtypes = [None if x is None else x.dtype for x in operands]
        orders = operator.variant in ("max", "min")
        compute = self.rounded if rounds(operator, operands) else self.exact
        if (orders or operator.op in latitude.UNORDERED_NAN) and any(has_nan(x) for x in operands):
            options = [np.nan, np.inf, -np.inf]
            results = compute(operator, [self.among(x != x, x, options) if has_nan(x) else x for x in operands])
            results = [self.among(np.isinf(y), y, options) if is_float(y) else y for y in results]
            if operator.op == "NonMaxSuppression" and self.is_mild:
                # Such a box may also be no candidate, so even the count is open.
                results = [results[0][1:]]
        else:
            results = compute(operator, operands)
        if operator.op in latitude.SIGNED_ZERO or (selects(operator) and not orders):
            return results
        return [self.among(y == 0, y, [0.0, -0.0]) if is_float(y) else y for y in results]

    def exact(self, operator, operands):
        y, *others = operator.compute(operands)
        if operator.op in ("Cast", "CastLike") and is_float(operands[0]) and is_integer(y):
            # ONNX leaves a float that is out of an integer's range undefined.
            y = self.anything(~fits(np.trunc(operands[0].astype(float)), y.dtype), y)
        elif operator.op == "QuantizeLinear":
            y = self.anything(np.isnan(quotient(operator.attributes, *operands[:2]).astype(float)), y)
        elif operator.op == "MaxPool" and is_float(y):
            y = self.anything(y != y, y)
        return [y, *others]

    def rounded(self, operator, operands):
        op, first = operator.op, operands[0]
        real = op == "Pow" or not (is_float(first) or op.startswith(("QLinear", "Dequantize")))
        data = [
            i
            for i, x in enumerate(operands)
            if x is not None and i not in operator.settings and (is_float(x) or (real and is_integer(x)))
        ]
        floats = [x.dtype for x in operands if x is not None and is_float(x)]
        # Operands of several dtypes may be computed with in the coarsest, but for an exponent or a setting.
        dtypes = [first.dtype] if op in ("Pow", "Resize", "Upsample") or not floats else floats
        limits = max(map(working_limits, dtypes), key=lambda each: each.eps)
        wide = [
            self.as_passed(x).astype(np.longdouble if is_integer(x) and op in FORMULAS else float) if i in data else x
            for i, x in enumerate(operands)
        ]
        operator.attributes.rounded = lambda step: self.noise(step, float(limits.eps) / 4 * np.abs(step))
        errors = (0, 0) if self.rng is None else self.disturb(operator, wide, data, limits)
        results = operator.compute(wide)
        if self.may_fuse and op in ("Mul", "Pow"):
            overflows = np.isfinite(wide[0]) & np.isfinite(wide[1]) & (np.abs(results[0]) > limits.max)
            results[0] = self.anything(overflows, results[0])
        for i, (y, like) in enumerate(zip(results, operator.typed_like, strict=False)):
            if y.dtype.kind == "f" or is_float(y):
                stated = like is not None and like < len(operands) and operands[like] is not None
                dtype = operands[like].dtype if stated else first.dtype if y.itemsize >= 8 else y.dtype
                y = y if y.dtype == np.longdouble else y.astype(float)
                y = self.with_errors(op, y, dtype, limits, *errors)
                results[i] = self.narrowed(y, dtype)
                if dtype.name in latitude.HALVES:
                    self.unrounded[id(results[i])] = results[i], np.asarray(y, np.float32)
        return results

    def disturb(self, operator, operands, data, limits):
        """Changes the operands. Gives a relative and an absolute unit for the error of the results."""
        op, eps = operator.op, float(limits.eps)
        if op in latitude.IEEE:
            return eps, error_of_fusing(op, operands, limits) if self.may_fuse else 0
        drift = error_of_sums(operator, operands, data, eps) if op in latitude.SUMS else 0
        if drift is None:
            return 0, 0
        absolute = float(limits.smallest_normal) + drift + error_of_cancelling(op, operands, eps)
        # The last bit of an exponent decides a sign.
        for i in data[:1] if op == "Pow" else data:
            x = operands[i]
            size = largest_nearby(x) if operator.variant.endswith("cubic") else np.abs(x)
            operands[i] = self.anything(left_open(operator, i, x, limits), self.noise(x, eps * size))
        if place := {"GridSample": 1, "RoiAlign": 1, "DeformConv": 2}.get(op):
            operands[place] = self.noise(operands[place].astype(float), eps)
        return eps, absolute

    def with_errors(self, op, y, dtype, limits, relative, absolute):
        if op in latitude.TRANSFORMS:
            absolute = absolute + relative * np.abs(y[np.isfinite(y)]).max(initial=0)
            y = self.anything(not np.isfinite(y).all(), y)
        size = relative * np.abs(y) + absolute
        if op in latitude.IEEE:
            return self.noise(y, np.where(y.astype(dtype).astype(float) == y, absolute, size))
        moved = self.noise(y, np.where((y == 0) & (op in latitude.SIGNED_ZERO), 0, size))
        if self.rng is not None and self.rng.random() < 0.3:
            # Noise alone would never hit 0, which matters to whatever divides by it.
            return np.where((np.abs(y) < latitude.ULPS * size) & np.isfinite(y), y * 0, moved)
        return moved

    def narrowed(self, y, dtype):
        if dtype.kind not in "iu":
            return np.asarray(y).astype(float).astype(dtype)
        y = np.asarray(np.trunc(y) if self.rng is None else self.rng.choice([np.floor, np.ceil])(y))
        return self.anything(~fits(y, dtype), np.where(fits(y, dtype), y, 0).astype(dtype))
