"""Writes a folder of valid inputs for each fuzzer. Usage: python -m tests.stress.seeds FOLDER"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

import primir
from examples import demo
from tests.python.differential.cases import case_of
from tests.python.ops.node_tests import all_cases

TESTS = Path(__file__).resolve().parents[1]
GENERATED_GRAPHS = 1000
MAX_BYTES = 4096
TYPES = [
    "f32[batch,3,H,W]",
    "int64[?, 2*a + 1]",
    "bf16[...]",
    "bool[]",
    "u8[(a + 31)//32, min(b, 512)]",
    "(a*b - 3)//4 % 5",
    "max(a, -b, 2)*broadcast(a, c)",
    "((a + 1)//2 + 1)//2 + a % 9223372036854775807",
]


def onnx_models():
    yield from (case.model for case in all_cases() if case.model.ByteSize() < MAX_BYTES)
    yield from (case_of(seed).model for seed in range(GENERATED_GRAPHS))


def main(root):
    folders = {name: root / name for name in ("onnx", "mindir", "checkpoint", "types")}
    for folder in folders.values():
        folder.mkdir(parents=True, exist_ok=True)
    for name, suffix in (("onnx", "onnx"), ("mindir", "mindir"), ("checkpoint", "ckpt")):
        for path in TESTS.rglob(f"*.{suffix}"):
            shutil.copy(path, folders[name])
    onnx.save(demo.build_model(), folders["onnx"] / "demo.onnx")
    for number, model in enumerate(onnx_models()):
        onnx.save(model, folders["onnx"] / f"{number}.onnx")
        if number % 4 == 0:
            with contextlib.suppress(primir.Error), tempfile.TemporaryDirectory() as scratch:
                primir.export(folders["onnx"] / f"{number}.onnx", file_name=Path(scratch, "model.mindir"))
                shutil.copy(Path(scratch, "model.mindir"), folders["mindir"] / f"{number}.mindir")
    for dtype in ("bool", "int8", "float16", "int64"):
        values = [{"name": "w", "data": primir.Tensor(np.ones((2, 3), dtype))}]
        primir.save_checkpoint(values, str(folders["checkpoint"] / f"{dtype}.ckpt"))
    for number, text in enumerate(TYPES):
        (folders["types"] / str(number)).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
