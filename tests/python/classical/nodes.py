"""Single nodes of ai.onnx.ml, run in primir and in the implementations to compare with."""

import numpy as np
from onnx import helper, numpy_helper

import primir
from tests.python.ops.models import model_of
from tests.python.ops.oracles import run_reference, runtime_session

TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]
DTYPES = [np.float32, np.float64, np.int32, np.int64]


def floats(*rows):
    return np.array(rows, np.float32)


def texts(*rows):
    return np.array(rows, object)


def tensor(values, dtype):
    return numpy_helper.from_array(np.array(values, dtype))


class Node:
    def __init__(self, op, *inputs, ml=3, **attributes):
        self.feed = {f"x{i}": array for i, array in enumerate(inputs)}
        outputs = ["label", "y"] if op.endswith("Classifier") else ["y"]
        node = helper.make_node(op, [*self.feed], outputs, domain="ai.onnx.ml", **attributes)
        declared = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), ["n", *x.shape[1:]][: x.ndim])
            for name, x in self.feed.items()
        ]
        graph = helper.make_graph([node], "model", declared, [*map(helper.make_empty_tensor_value_info, outputs)])
        self.model = model_of(graph, 18)
        self.model.opset_import.add(domain="ai.onnx.ml", version=ml)

    def run(self, threads=1, **options):
        return primir.compile(self.model, threads=threads, **options).run(self.feed)

    def gives(self, *expected, **options):
        for ours, theirs in zip(self.run(**options), expected, strict=True):
            if ours.dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=2e-5, strict=isinstance(theirs, np.ndarray))
            else:
                np.testing.assert_array_equal(ours, theirs, strict=isinstance(theirs, np.ndarray))

    def agrees_with_runtime(self, **options):
        self.gives(*runtime_session(self.model).run(None, self.feed), **options)

    def agrees_with_reference(self):
        self.gives(*(array.tolist() for array in run_reference(self.model, self.feed)))
