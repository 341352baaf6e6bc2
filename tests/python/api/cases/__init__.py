"""Uses of the Python API, written so that they run on primir and on MindSpore alike. This package imports neither.

Each module has a list `CASES`. `python -m tests.python.api.record` stores what MindSpore gives for them.
"""

import importlib
import pkgutil
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

RECORDS = Path(__file__).parents[3] / "data/api"
BINDINGS = (
    {"n": 2, "m": 3, "k": 4, "t": 5, "h": 7, "w": 6},
    {"n": 1, "m": 5, "k": 2, "t": 3, "h": 10, "w": 9},
)
DTYPES = {"f16": "float16", "f32": "float32", "f64": "float64", "i8": "int8", "i32": "int32", "i64": "int64"}
DTYPES |= {"u8": "uint8", "bool": "bool"}


def seeded(name, dtype, shape, low, high):
    generator = np.random.RandomState(zlib.crc32(name.encode()))  # Its stream is the same in every NumPy.
    if dtype == "bool":
        return np.asarray(generator.uniform(size=shape) < 0.5)
    values = generator.randint(int(low), int(high), shape) if "int" in dtype else generator.uniform(low, high, shape)
    return np.asarray(values, dtype)


@dataclass(frozen=True)
class Case:
    code: str
    inputs: dict
    net: str | None
    oracle: str | None
    tolerance: float
    exact: bool

    @property
    def id(self):
        parts = [self.net, self.code, *(f"{name}={spec}" for name, spec in self.inputs.items())]
        return " | ".join(filter(None, parts)).replace("\n", "; ")

    @property
    def specs(self):
        return [spec.partition(" in ")[0] for spec in self.inputs.values()]

    @property
    def bindings(self):
        return BINDINGS if any(re.search(r"\[.*[a-z].*\]", spec) for spec in self.specs) else BINDINGS[:1]

    def arrays(self, sizes):
        arrays = {}
        for name, spec in self.inputs.items():
            dtype, dims, low, high = re.fullmatch(r"(\w+)\[(.*)\](?: in (.+)\.\.(.+))?", spec).groups()
            shape = eval(f"[{dims}]", {}, sizes)
            low, high = eval(f"({low}, {high})", {}, sizes) if low else (0 if dtype == "u8" else -2, 2)
            arrays[name] = seeded(name, DTYPES[dtype], shape, low, high)
        return arrays

    def build(self, ms, code=None):
        """The function of the inputs, and the cell that it calls `net`, with seeded weights."""
        names = {"ms": ms, "nn": ms.nn, "ops": ms.ops, "mnp": ms.numpy, "Tensor": ms.Tensor, "np": np}
        names["__name__"] = __name__  # MindSpore differentiates only functions that belong to a module.
        net = names["net"] = eval(self.net, names) if self.net else None
        for path, parameter in net.parameters_and_names() if self.net else ():
            low, high = (0.5, 1.5) if re.search("variance|gamma", path) else (-0.5, 0.5)
            parameter.set_data(ms.Tensor(seeded(path, "float32", parameter.shape, low, high), parameter.dtype))
        *statements, result = (code or self.code).split("\n")
        exec("\n ".join([f"def function({', '.join(self.inputs)}):", *statements, f"return {result}"]), names)
        return names["function"], net


def case(code, net=None, oracle=None, tolerance=1e-4, exact=True, **inputs):
    """
    Args:
        code: An expression, perhaps after lines of statements, over the inputs, `net`, `ms`, `nn`, `ops`, `mnp`,
            `Tensor` and `np`.
        net: An expression that builds a cell.
        oracle: What MindSpore runs in place of `code`, where it has dropped the op or lacks it on the CPU.
        exact: False if a size of the result is no formula of the input sizes.
        inputs: Types over the symbols of `BINDINGS`, perhaps with a range: `"f32[n,3]"`, `"i32[k] in 0..m"`.
    """
    return Case(code, inputs, net, oracle, tolerance, exact)


def flat(result):
    """The tensors and numbers in a result, as arrays."""
    if isinstance(result, tuple | list):
        return [array for item in result for array in flat(item)]
    return [] if result is None else [np.asarray(result.asnumpy() if hasattr(result, "asnumpy") else result)]


def families():
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return {name: f"{__name__}.{name}" for name in names}


def cases_of(family):
    return importlib.import_module(families()[family]).CASES
