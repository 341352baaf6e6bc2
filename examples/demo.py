"""Checks an ONNX transformer for all sizes and for one that it cannot take; then a sound and a faulty Python model."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser

MAX_POSITIONS = 128
WEIGHTS = {"token_table": (1000, 64), "position_table": (MAX_POSITIONS, 64), "w_qkv": (64, 192), "gain": (64,)}

# Nothing here states a limit on seq: it follows from adding a slice of the position table.
GRAPH = """
<ir_version: 8, opset_import: ["" : 18]>
encoder (int64[batch, seq] input_ids) => (float[?, ?, ?] hidden, float[?, ?, ?, ?] attention)
    <int64[1] zero = {0}, int64[4] by_head = {0, 0, 12, 16}, int64[3] merged = {0, 0, 64}, float scale = {0.25}>
{
    tokens = Gather(token_table, input_ids)
    length = Shape <start = 1> (input_ids)
    positions = Slice(position_table, zero, length)
    [add_positions] embedded = Add(tokens, positions)

    projected = MatMul(embedded, w_qkv)
    heads = Reshape(projected, by_head)
    heads_first = Transpose <perm = [0, 2, 1, 3]> (heads)
    queries, keys, values = Split <axis = 1, num_outputs = 3> (heads_first)
    keys_last = Transpose <perm = [0, 1, 3, 2]> (keys)
    scores = MatMul(queries, keys_last)
    scaled = Mul(scores, scale)
    attention = Softmax(scaled)
    mixed = MatMul(attention, values)
    tokens_first = Transpose <perm = [0, 2, 1, 3]> (mixed)
    update = Reshape(tokens_first, merged)

    residual = Add(embedded, update)
    hidden = LayerNormalization(residual, gain)
}
"""


def build_model() -> onnx.ModelProto:
    model = onnx.parser.parse_model(GRAPH)
    random = np.random.default_rng(0)
    for name, shape in WEIGHTS.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(random.standard_normal(shape, np.float32), name))
    return model


def primir(*arguments: str) -> int:
    print(f"\n$ primir {shlex.join(arguments)}", flush=True)
    return subprocess.call([sys.executable, "-m", "primir", *arguments])


def main() -> int:
    path = Path("build/demo.onnx")
    path.parent.mkdir(exist_ok=True)
    onnx.save(build_model(), path)
    print(f"Saved a one-layer transformer with a table of {MAX_POSITIONS} positions as {path}.")

    for_all_sizes = primir("check", str(path))
    for_too_long = primir("check", str(path), "--dim", f"seq={MAX_POSITIONS + 1}")
    folder = os.path.relpath(Path(__file__).parent)
    sound = primir("check", f"{folder}/unet.py:UNet", "--input", "x=f32[batch,3,H,W]")
    faulty = primir("check", f"{folder}/faulty.py:Net", "--input", "x=f32[batch,3,32,32]")
    return 0 if (for_all_sizes, for_too_long, sound, faulty) == (0, 1, 0, 1) else 1


if __name__ == "__main__":
    sys.exit(main())
