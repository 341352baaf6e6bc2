"""Exports each architecture with both exporters, and records every value's shape in ONNX Runtime.

Two published files are recorded too. The results have the form of the corpus, and exports that FOLDER has are kept.

Usage: python -m benchmarks.architectures.record FOLDER
"""

import io
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import huggingface_hub
import numpy as np
import onnx
import onnxruntime
import torch

from benchmarks import corpus
from benchmarks.architectures.models import ARCHITECTURES, Architecture, Inputs, bindings

LARGEST_KEPT_WEIGHT = 256


class Exported(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.model, self.call = architecture.build(), architecture.call

    def forward(self, *inputs: Any) -> Any:
        return self.call(self.model, *inputs)


def export(architecture: Architecture, dynamo: bool) -> onnx.ModelProto:
    torch.manual_seed(0)
    module = Exported(architecture).eval()
    feed = corpus.make_inputs(corpus.Truth(architecture.inputs, [], {}), architecture.bindings[0])
    example = tuple(map(torch.from_numpy, feed.values()))
    axes = {
        name: {axis: dim for axis, dim in enumerate(dims) if isinstance(dim, str)}
        for name, (_, dims) in architecture.inputs.items()
    }
    if dynamo:
        shapes = (tuple(axes.values()),)
        program = torch.onnx.export(module, example, input_names=list(feed), dynamic_shapes=shapes, verbose=False)
        model: onnx.ModelProto = program.model_proto
        return model
    file = io.BytesIO()
    torch.onnx.export(module, example, file, input_names=list(feed), dynamic_axes=axes, dynamo=False, opset_version=17)
    return onnx.load_from_string(file.getvalue())


def remove_annotations(model: onnx.ModelProto) -> None:
    """So that only inference can supply a shape, and no path of the exporting machine stays."""
    del model.graph.value_info[:]
    del model.graph.metadata_props[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    graphs = [model.graph]
    for graph in graphs:
        for node in graph.node:
            node.ClearField("doc_string")
            del node.metadata_props[:]
            graphs += [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def observe(model: onnx.ModelProto, inputs: Inputs, bindings: list[dict[str, int]]) -> corpus.Truth:
    opened = onnx.ModelProto.FromString(model.SerializeToString())
    names = [name for node in model.graph.node for name in node.output if name]
    del opened.graph.output[:]
    opened.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(opened.SerializeToString(), options)

    truth = corpus.Truth(inputs, [], {})
    for binding in bindings:
        try:
            values = session.run(None, corpus.make_inputs(truth, binding))
        except Exception as error:  # An exporter may have built the example's sizes into the graph.
            print(f"  does not run with {binding}: {str(error)[:200]}")
            continue
        truth.bindings.append(binding)
        for name, value in zip(names, values, strict=True):
            if isinstance(value, np.ndarray):
                truth.values.setdefault(name, (value.dtype.name, []))[1].append(list(value.shape))
    return truth


def save(model: onnx.ModelProto, truth: corpus.Truth, path: Path) -> None:
    """Large weights point to a file that is absent."""
    constants = (attribute.t for node in model.graph.node for attribute in node.attribute)
    for tensor in (*model.graph.initializer, *constants):
        if tensor.data_type != tensor.INT64 and len(tensor.raw_data) > LARGEST_KEPT_WEIGHT:
            onnx.external_data_helper.set_external_data(tensor, "absent.weights")
            tensor.ClearField("raw_data")
    values = {name: [dtype, *shapes] for name, (dtype, shapes) in truth.values.items()}
    path.with_suffix(".truth.json").write_text(json.dumps(asdict(truth) | {"values": values}, separators=(",", ":")))
    path.write_bytes(model.SerializeToString())


def record_published(folder: Path) -> None:
    names = ("input_ids", "attention_mask", "token_type_ids")
    inputs: Inputs = {name: ("int64", ["batch_size", "sequence_length"]) for name in names}
    sizes = bindings("batch_size sequence_length", (2, 9), (1, 1), (3, 40), (1, 512))
    for stem in ("model", "model_quantized"):
        model = onnx.load(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{stem}.onnx"))
        remove_annotations(model)
        save(model, observe(model, inputs, sizes), folder / f"minilm_{stem}.onnx")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    record_published(folder)
    for dynamo in (False, True):
        for name, architecture in ARCHITECTURES.items():
            path = folder / f"{name}_{'dynamo' if dynamo else 'script'}.onnx"
            if path.exists():
                continue
            print(path.stem, flush=True)
            try:
                model = export(architecture, dynamo)
                remove_annotations(model)
                save(model, observe(model, architecture.inputs, architecture.bindings), path)
            except Exception as error:
                print(f"  cannot be exported and loaded: {str(error)[:400]}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
