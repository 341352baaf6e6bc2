"""Runs models in implementations that are independent of primir."""

import numpy as np
import onnxruntime
from onnx.reference import ReferenceEvaluator
from onnxruntime.capi import onnxruntime_pybind11_state as status

RUNTIME_ERRORS = (status.Fail, status.InvalidArgument, status.InvalidGraph, status.RuntimeException)


def runtime_session(model):
    options = onnxruntime.SessionOptions()
    # The optimizers reason about shapes themselves, and the oracle is what the kernels do.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False
    options.enable_mem_reuse = False
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def run_reference(model, feed):
    with np.errstate(all="ignore"):
        return [np.asarray(output) for output in ReferenceEvaluator(model).run(None, feed)]
