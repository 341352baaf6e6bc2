"""A small model that shows one use of an operator, with sizes and inputs for which it is valid."""

import itertools
import random
import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from onnx import helper

from tests.python.ops.formulas import evaluate
from tests.python.ops.models import DEFAULT_OPSET, make_model
from tests.python.ops.oracles import run_reference, runtime_session

MAX_SIZE = 12


@dataclass
class Sample:
    """`inputs` and `body` are as for `make_model`. The last node is the one that the sample is about."""

    inputs: str
    body: str
    opset: int = DEFAULT_OPSET
    needs: str = "True"
    """The condition on the sizes under which the specification lets the model run."""
    only: str = "True"
    """Sizes outside this condition get no binding, because no oracle runs them or no valid data exists."""
    values: dict = field(default_factory=dict)
    """For an input, formulas for the range `(low, high)` with `high` left out, or `f(rng, shape, binding)`."""
    reference: bool | str = False
    """Whether, or for which sizes, ONNX Runtime lacks the operator or departs from the specification."""
    open_axes: tuple[int, ...] = ()
    """The axes of the outputs that the input sizes do not determine."""
    id: str = ""

    @cached_property
    def model(self):
        return make_model(self.inputs, self.body, self.opset)

    @property
    def node(self):
        return self.model.graph.node[-1]

    @cached_property
    def symbols(self):
        dims = (dim for value in self.model.graph.input for dim in value.type.tensor_type.shape.dim)
        return list(dict.fromkeys(dim.dim_param for dim in dims if dim.dim_param))

    @cached_property
    def bindings(self):
        """Two ordinary bindings, each symbol at its two smallest sizes, and all symbols at 0 and at 1."""
        rng = random.Random(self.body)

        def valid(candidates, count):
            usable = (sizes for sizes in candidates if evaluate(f"({self.needs}) and ({self.only})", sizes))
            return list(itertools.islice(usable, count))

        # Sizes that differ expose a mix-up of axes.
        distinct = (rng.sample(range(2, MAX_SIZE), len(self.symbols)) for _ in range(500))
        anything = (rng.choices(range(MAX_SIZE), k=len(self.symbols)) for _ in range(500))
        found = valid((dict(zip(self.symbols, row, strict=True)) for row in itertools.chain(distinct, anything)), 2)
        for symbol in self.symbols:
            found += valid((found[0] | {symbol: size} for size in range(MAX_SIZE)), 2)
        found += valid((dict.fromkeys(self.symbols, size) for size in (0, 1)), 2)
        return [sizes for i, sizes in enumerate(found) if sizes not in found[:i]]

    def feed(self, binding):
        """Valid inputs, which are the same on every call."""
        rng = np.random.default_rng([zlib.crc32(self.body.encode()), *(binding[name] for name in self.symbols)])
        return {value.name: self._draw(rng, value, binding) for value in self.model.graph.input}

    def expected(self, binding):
        """The outputs for `feed(binding)`."""
        if evaluate(self.reference, binding):
            return run_reference(self.model, self.feed(binding))
        return self._session.run(None, self.feed(binding))

    @cached_property
    def _session(self):
        return runtime_session(self.model)

    def _draw(self, rng, value, binding):
        tensor = value.type.tensor_type
        shape = tuple(binding[dim.dim_param] if dim.dim_param else dim.dim_value for dim in tensor.shape.dim)
        dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        source = self.values.get(value.name, {"b": (0, 2), "u": (0, 10), "i": (-9, 10)}.get(dtype.kind, (-2, 2)))
        if callable(source):
            return np.asarray(source(rng, shape, binding), dtype).reshape(shape)
        low, high = (evaluate(bound, binding) for bound in source)
        if 0 in shape:
            return np.zeros(shape, dtype)
        return np.asarray((rng.integers if dtype.kind in "biu" else rng.uniform)(low, high, shape)).astype(dtype)


def fixed(value):
    """Values that primir cannot see, but that must be just these."""
    return lambda rng, shape, binding: value


def nonzero(rng, shape, binding):
    return rng.integers(1, 6, shape) * rng.choice([-1, 1], shape)


def halves(rng, shape, binding):
    """Multiples of a half, which give ties and zeros."""
    return rng.integers(-5, 6, shape) / 2
