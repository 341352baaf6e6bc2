"""Simplifies a model with 2.4 GB of external weights, and runs both forms in ONNX Runtime.

It also measures the memory for a model all of whose weights are rewritten.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

from benchmarks.simplify_speed import simplify

LAYERS, WIDTH = 36, 4096
CONVOLUTIONS, CHANNELS = 20, 512
MAX_MEMORY = 1.5
"""Over the size of the files."""


def write_model(path: Path) -> None:
    layers = (
        f"""s{i} = Shape<end = 2>(x{i})  t{i} = Concat<axis = 0>(s{i}, width)  r{i} = Reshape(x{i}, t{i})
            p{i} = MatMul(r{i}, w{i})  x{i + 1} = Tanh(p{i})"""
        for i in range(LAYERS)
    )
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 18]>
        main (float[batch, seq, {WIDTH}] x0) => (float[batch, seq, {WIDTH}] x{LAYERS})
        <int64[1] width = {{{WIDTH}}}> {{ {" ".join(layers)} }}""")
    weights = np.random.default_rng(0).standard_normal((WIDTH + LAYERS, WIDTH), np.float32) / np.float32(WIDTH**0.5)
    with path.with_suffix(".weights").open("wb") as file:
        for i in range(LAYERS):
            tensor = model.graph.initializer.add(name=f"w{i}", data_type=onnx.TensorProto.FLOAT, dims=[WIDTH, WIDTH])
            tensor.data_location = onnx.TensorProto.EXTERNAL
            place = {"location": Path(file.name).name, "offset": file.tell(), "length": 4 * WIDTH**2}
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
            file.write(weights[i : i + WIDTH].data)
    path.write_bytes(model.SerializeToString())


def result_of(path: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.disable_prepacking", "1")
    return onnxruntime.InferenceSession(path, options).run(None, {"x0": np.ones((1, 2, WIDTH), np.float32)})[0]


def normalised_convolutions() -> onnx.ModelProto:
    layers = (
        f"c{i} = Conv<pads = [1, 1, 1, 1]>(x{i}, w{i})  x{i + 1} = BatchNormalization(c{i}, s, s, s, s)"
        for i in range(CONVOLUTIONS)
    )
    model = onnx.parser.parse_model(f"""<ir_version: 10, opset_import: ["": 18]>
        main (float[n, {CHANNELS}, h, w] x0) => (float[n, {CHANNELS}, h, w] x{CONVOLUTIONS})
        {{ {" ".join(layers)} }}""")
    random = np.random.default_rng(0)
    shapes = {f"w{i}": [CHANNELS, CHANNELS, 3, 3] for i in range(CONVOLUTIONS)} | {"s": [CHANNELS]}
    for name, shape in shapes.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.random(shape, np.float32) + 0.5, name))
    return model


def measure_rewritten_weights() -> None:
    for name, external in (("batch norms, external", True), ("batch norms, embedded", False)):
        with tempfile.TemporaryDirectory() as folder:
            model, result = Path(folder, "model.onnx"), Path(folder, "result.onnx")
            onnx.save(normalised_convolutions(), model, save_as_external_data=external, location="model.weights")
            size = sum(path.stat().st_size for path in Path(folder).iterdir())
            if report(name, model, result, size, "--no-compare")[0] != CONVOLUTIONS:
                sys.exit("the batch norms must be folded")


def report(name: str, model: Path, result: Path, size: int, *options: str) -> tuple[int, float]:
    """Simplifies a model of `size` bytes. Gives the nodes that are left, and the peak of memory."""
    seconds, peak = simplify(model, result, *options)
    nodes = len(onnx.load(result, load_external_data=False).graph.node)
    print(f"{name:22}{nodes:4} nodes{seconds:7.2f} s{peak / 1e6:7,.0f} MB, {peak / size:.2f} of {size / 1e6:,.0f} MB")
    return nodes, peak


def main() -> None:
    measure_rewritten_weights()
    with tempfile.TemporaryDirectory() as here, tempfile.TemporaryDirectory() as elsewhere:
        model = Path(here, "model.onnx")
        write_model(model)
        size = model.with_suffix(".weights").stat().st_size
        wanted = result_of(model)
        cases = {
            "beside the original": (here, "--no-compare"),
            "in another folder": (elsewhere, "--no-compare"),
            "with the comparison": (here,),
        }
        for name, (folder, *options) in cases.items():
            result = Path(folder, "result.onnx")
            _, peak = report(name, model, result, size, *options)
            if not np.array_equal(result_of(result), wanted):
                sys.exit("the results differ")
            if options and peak > MAX_MEMORY * size:
                sys.exit(f"it must stay under {MAX_MEMORY} times the weights")


if __name__ == "__main__":
    main()
