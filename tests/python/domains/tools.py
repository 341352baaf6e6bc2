"""Runs ONNX Runtime's optimisers and quantisers, and compares inference with every value of what they write."""

import onnx
import onnxruntime
from onnxruntime import quantization
from onnxruntime.transformers import optimizer

import primir
from tests.python.formats.models import stated_types
from tests.python.ops.formulas import admits, evaluate
from tests.python.ops.oracles import runtime_session


def optimize_graph(source, target, feed, level="ORT_ENABLE_EXTENDED"):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.optimized_model_filepath = str(target)
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    onnxruntime.InferenceSession(onnx.load(source).SerializeToString(), options, providers=["CPUExecutionProvider"])


def optimize_layout(source, target, feed):
    optimize_graph(source, target, feed, "ORT_ENABLE_ALL")


def optimize_transformer(source, target, feed, kind="bert"):
    optimizer.optimize_by_fusion(onnx.load(source), kind).save_model_to_file(str(target))


def quantize_dynamically(source, target, feed):
    options = {"DefaultTensorType": onnx.TensorProto.FLOAT}
    quantization.quantize_dynamic(source, target, weight_type=quantization.QuantType.QUInt8, extra_options=options)


def quantize_statically(source, target, feed):
    class Reader(quantization.CalibrationDataReader):
        feeds = iter([feed])

        def get_next(self):
            return next(self.feeds, None)

    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        source, target, Reader(), quantization.QuantFormat.QOperator, activation_type=unsigned, weight_type=unsigned
    )


def compare(path, feeds):
    """The names of the values that are not exact. `feeds` has pairs of a binding and inputs of those sizes."""
    model = onnx.load(path)
    # What the tools state must not be taken for what is inferred.
    del model.graph.value_info[:]
    report = primir.check(model)
    assert not [diagnostic for diagnostic in report.diagnostics if "no rule" in diagnostic.message]
    inferred = stated_types(primir.onnx.infer_shapes(model).graph)
    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    session = runtime_session(model)
    inexact = set()
    for binding, feed in feeds:
        assert admits(report, binding), (binding, report.requires)
        for name, array in zip(names, session.run(None, feed), strict=True):
            dtype, dims = inferred.get(name, (None, None))
            sizes = [None] * array.ndim if dims is None else [dim and evaluate(dim, binding) for dim in dims]
            assert dtype in (None, array.dtype.name), name
            assert all(size in (None, real) for size, real in zip(sizes, array.shape, strict=True)), (name, dims)
            if dims is None or None in sizes:
                inexact.add(name)
    return inexact
