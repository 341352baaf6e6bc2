"""Builds small ONNX models, and reads types back from annotated ones."""

import onnx
import onnx.parser
import onnxruntime

import primir


def parse(graph, opset=18, ir_version=8):
    """A model from a graph in ONNX's text syntax, without the graph's name."""
    header = f'<ir_version: {ir_version}, opset_import: ["" : {opset}, "custom" : 1]>'
    return onnx.parser.parse_model(f"{header} main {graph}")


def dims_of(value):
    """None stands for an unknown rank, or for a dim with neither a number nor a name."""
    tensor = value.type.tensor_type
    if not tensor.HasField("shape"):
        return None
    return [dim.dim_value if dim.HasField("dim_value") else dim.dim_param or None for dim in tensor.shape.dim]


def stated_types(graph):
    """The dtype and the dims of each value that a graph states a dtype for."""
    return {
        value.name: (onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type).name, dims_of(value))
        for value in (*graph.input, *graph.value_info, *graph.output)
        if value.type.tensor_type.elem_type
    }


def inferred_types(model):
    return stated_types(primir.onnx.infer_shapes(model).graph)


def diagnostics(model, *specs, **dims):
    report = primir.check(model, *specs, dims=dims, raise_on_error=False)
    return [(diagnostic.severity, diagnostic.where) for diagnostic in report.diagnostics]


def output_shapes(model, *specs, **dims):
    return [output.shape for output in primir.check(model, *specs, dims=dims).outputs]


def run(model, **inputs):
    """The outputs that ONNX Runtime computes."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
