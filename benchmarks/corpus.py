"""The real architectures in tests/data/: what was observed when they ran, and weights and inputs to run them again."""

import ast
import functools
import json
import operator
import shutil
import tarfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray

DATA = Path(__file__).resolve().parent.parent / "tests" / "data"

Dim: TypeAlias = int | str
Binding: TypeAlias = Mapping[str, int]


@dataclass(frozen=True)
class Truth:
    """What ONNX Runtime computed for a model."""

    inputs: dict[str, tuple[str, list[Dim]]]
    """The dtype and the declared dims of each input."""
    bindings: list[dict[str, int]]
    """The sizes of the input symbols in each run."""
    values: dict[str, tuple[str, list[list[int]]]]
    """The dtype of each value of the main graph, and its shape in each run."""


@functools.cache
def files(archive: str = "corpus") -> dict[str, bytes]:
    """The contents of `corpus`, `architectures` or `cases`, by file name."""
    with tarfile.open(DATA / f"{archive}.tar.xz") as tar:
        return {member.name: stream.read() for member in tar if (stream := tar.extractfile(member))}


def model_names(archive: str = "corpus") -> list[str]:
    return sorted(name.removesuffix(".onnx") for name in files(archive) if name.endswith(".onnx"))


def unpack(folder: Path, archive: str = "corpus") -> Path:
    """Write the files of an archive into `folder`, and return it."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in files(archive).items():
        (folder / name).write_bytes(contents)
    return folder


def load_truth(model: Path) -> Truth:
    """The truth that lies beside an unpacked model."""
    stored = json.loads(model.with_suffix(".truth.json").read_bytes())
    return Truth(
        inputs={name: (dtype, dims) for name, (dtype, dims) in stored["inputs"].items()},
        bindings=stored["bindings"],
        values={name: (dtype, shapes) for name, (dtype, *shapes) in stored["values"].items()},
    )


def external_tensors(graph: onnx.GraphProto) -> Iterator[onnx.TensorProto]:
    constants = (attribute.t for node in graph.node for attribute in node.attribute)
    return (tensor for tensor in (*graph.initializer, *constants) if tensor.data_location == tensor.EXTERNAL)


def materialize(model: Path, folder: Path) -> Path:
    """Copy an unpacked model into another folder, write seeded weights beside it, and return the copy's path."""
    folder.mkdir(parents=True, exist_ok=True)
    copy = folder / model.name
    shutil.copyfile(model, copy)
    random = np.random.default_rng(0)
    with copy.with_suffix(".weights").open("wb") as weights:
        for tensor in external_tensors(onnx.load(model, load_external_data=False).graph):
            # The doc string records the original's mean and spread, which keep activations in a realistic range.
            mean, spread = (float(entry.partition("=")[2]) for entry in tensor.doc_string.split())
            noise = random.standard_normal(tuple(tensor.dims), dtype=np.float32)
            weights.seek(next(int(entry.value) for entry in tensor.external_data if entry.key == "offset"))
            weights.write((mean + noise * (spread or 0.02)).tobytes())
    return copy


def make_inputs(truth: Truth, binding: Binding) -> dict[str, NDArray[Any]]:
    """Seeded inputs of the sizes in `binding`: ones for masks and types, common token ids, reals in [0, 1)."""
    random = np.random.default_rng(0)

    def make(name: str, dtype: str, shape: list[int]) -> NDArray[Any]:
        if "mask" in name or "type" in name:
            return np.ones(shape, dtype)
        return random.integers(3, 900, shape) if dtype == "int64" else random.random(shape, dtype=np.float32)

    return {
        name: make(name, dtype, [evaluate(dim, binding) for dim in dims])
        for name, (dtype, dims) in truth.inputs.items()
    }


def broadcast(*sizes: int) -> int:
    return next((size for size in sizes if size != 1), 1)


FUNCTIONS: dict[str, Callable[..., int]] = {"min": min, "max": max, "broadcast": broadcast}
OPERATORS: dict[type[ast.AST], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def evaluate(formula: Dim, binding: Binding) -> int:
    """The value of a dim or of a requirement.

    Raises:
        KeyError: It uses a symbol that `binding` lacks.
        SyntaxError: It is outside the part of Python that primir promises to write.
    """

    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(int(number)):
                return number
            case ast.Name(symbol):
                return binding[symbol]
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                return OPERATORS[type(op)](value(left), value(right))
            case ast.BoolOp(connective, parts):
                return (all if isinstance(connective, ast.And) else any)(map(value, parts))
            case ast.Call(ast.Name(function), arguments, []) if function in FUNCTIONS:
                return FUNCTIONS[function](*map(value, arguments))
        raise SyntaxError(f"{ast.unparse(node)} is not allowed in {formula!r}")

    return formula if isinstance(formula, int) else value(parsed(formula))


@functools.cache
def parsed(formula: str) -> ast.expr:
    return ast.parse(formula, mode="eval").body
