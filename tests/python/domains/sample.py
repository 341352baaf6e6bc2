"""A use of an operator from outside the standard's default domain."""

import re
from dataclasses import dataclass
from functools import cached_property

from onnx import TensorProto, helper

from tests.python.ops.formulas import dtype_of, evaluate
from tests.python.ops.models import make_model
from tests.python.ops.oracles import runtime_session
from tests.python.ops.samples.sample import Sample

DOMAINS = {"ms": "com.microsoft", "nchwc": "com.microsoft.nchwc", "ml": "ai.onnx.ml"}


def domain_model(inputs, body, opset=18, ml=3):
    """As `make_model`, with the domains of the operators abbreviated as in `DOMAINS`."""
    model = make_model(inputs, re.sub(r"= (\w+)\.(?=[A-Z])", lambda match: f"= {DOMAINS[match[1]]}.", body), opset)
    model.opset_import.extend(helper.make_opsetid(name, ml if key == "ml" else 1) for key, name in DOMAINS.items())
    return model


@dataclass
class Use(Sample):
    opset: int = 18
    ml: int = 3
    """The version of ai.onnx.ml."""
    like: str = ""
    """Where ONNX Runtime has no CPU kernel: nodes that compute the same."""
    documented: str = ""
    """Or else the types that the schema's text gives the outputs, such as `float32[n, 2*h]; int32[n]`."""
    refusal: str = ""
    """For an operator that runs: what primir names as the reason why this use does not."""
    specified: int | None = None
    """How many of the outputs have no elements that the schema leaves open, if not all."""
    fuses: str = ""
    """The fused kernel that must do its main work."""
    tolerance: float = 2e-4

    def __post_init__(self):
        # Many of ONNX Runtime's own kernels do not expect empty tensors.
        self.only = " and ".join([f"({self.only})", *(f"{symbol} > 0" for symbol in self.symbols)])

    @cached_property
    def model(self):
        model = domain_model(self.inputs, self.body, self.opset, self.ml)
        for output in model.graph.output:
            # ONNX Runtime cannot tell the dtype of these scores by itself.
            if output.name == "qk":
                output.type.tensor_type.elem_type = TensorProto.FLOAT
        return model

    @cached_property
    def _session(self):
        return runtime_session(domain_model(self.inputs, self.like, 21) if self.like else self.model)

    def expected_types(self, binding):
        if not self.documented:
            return [(dtype_of(array), array.shape) for array in self.expected(binding)]
        types = re.findall(r"(\w+)(\[.*?\])", self.documented)
        return [(dtype, tuple(evaluate(shape, binding))) for dtype, shape in types]
