"""Values and gradients of the API's functions at ties, bounds, zeros and tails. Only the test imports primir."""

import json
import lzma
from dataclasses import dataclass
from pathlib import Path

import numpy as np

RECORDS = Path(__file__).parents[3] / "data/gradients"


@dataclass(frozen=True)
class Case:
    code: str
    inputs: tuple
    torch: str | None = None
    floor: float = 1e-6

    @property
    def id(self):
        return f"{self.code} at {', '.join(str(x.ravel()[:9].tolist()) for x in self.inputs)}"

    @property
    def oracle(self):
        return "torch" if self.torch else "mindspore"

    def function(self, names, code=None):
        """Gives the result, and its sum under weights that tell its elements apart."""
        names = {**names, "np": np, "inf": np.inf, "__name__": __name__}
        compute = eval(f"lambda {', '.join('xyz'[: len(self.inputs)])}: {code or self.code}", names)

        def weighed(*inputs):
            result = compute(*inputs)
            weights = 1 + np.arange(np.prod(result.shape), dtype=np.float32).reshape(result.shape) % 7 / 4
            return (result * names["Tensor"](np.asarray(weights, np.float32))).sum(), result

        return weighed

    def results(self, ms, compiled=lambda function: function):
        """The value, and the gradient of each input, in primir or in MindSpore."""
        function = self.function({"ms": ms, "nn": ms.nn, "ops": ms.ops, "mnp": ms.numpy, "Tensor": ms.Tensor})
        both = compiled(ms.value_and_grad(function, tuple(range(len(self.inputs))), has_aux=True))
        (_, value), gradients = both(*(ms.Tensor(x.copy()) for x in self.inputs))
        return [x.asnumpy() for x in (value, *(gradients if isinstance(gradients, tuple) else [gradients]))]


def case(code, *inputs, floor=1e-6):
    """
    Args:
        code: An expression for one tensor, over the inputs `x`, `y` and `z`, and `ms`, `nn`, `ops`, `mnp` and `Tensor`.
        floor: The absolute error that is allowed. It is 0 where a tail must keep its digits.
    """
    return Case(code, tuple(np.array(x, np.float32) for x in inputs), floor=floor)


def save(oracle, records):
    (RECORDS / f"{oracle}.json.xz").write_bytes(lzma.compress(json.dumps(records).encode()))


def load(oracle):
    return json.loads(lzma.decompress((RECORDS / f"{oracle}.json.xz").read_bytes()))
