"""A `config.pbtxt` for the Triton Inference Server."""

from collections.abc import Mapping, Sequence

from primir._base.errors import ShapeError, UsageError
from primir._base.report import Report, SizeLimits, Value, printable

_DATA_TYPES = {
    **{f"{kind}{bits}": f"{kind.upper()}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"FP{bits}" for bits in (16, 32, 64)},
    "bfloat16": "BF16",
    "bool": "BOOL",
    "string": "STRING",
}


def _quoted(name: str) -> str:
    """A string of Protocol Buffers' text format."""
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in name.encode())
    return f'"{"".join(plain)}"'


def _entry(value: Value, batched: bool) -> str:
    if value.shape is None or value.dtype not in _DATA_TYPES:
        raise UsageError(f"Triton has no type for '{value.name}', which is {value.type}")
    dims = [size if isinstance(size, int) else -1 for size in value.shape[batched:]]
    fields = [f"name: {_quoted(value.name)}", f"data_type: TYPE_{_DATA_TYPES[value.dtype]}"]
    # Triton's shapes cannot be empty.
    fields += [f"dims: [ {', '.join(map(str, dims))} ]"] if dims else ["dims: [ 1 ]", "reshape: { shape: [ ] }"]
    return "\n".join(["  {", *(f"    {field}" for field in fields), "  }"])


def _batch(report: Report) -> SizeLimits | None:
    """The symbol that is the first size of every input and output, and no other size of theirs."""
    shapes = [value.shape or (None,) for value in (*report.inputs, *report.outputs)]
    for symbol in report.symbols:
        if all(shape[0] == symbol.name and symbol.name not in shape[1:] for shape in shapes):
            return symbol
    return None


def triton_config(report: Report, ranges: Mapping[str, Sequence[int]]) -> tuple[str, list[str]]:
    """The text, and notes. Shapes do not tell whether rows are independent, so only a range turns batching on."""
    batch, largest, notes = _batch(report), 0, []
    for name, sizes in ranges.items():
        if batch is None or name != batch.name:
            raise UsageError(f"Triton limits only a size that comes first in every input and output, unlike {name}")
        largest = sizes[-1]
        if batch.min > 1 or batch.multiple_of > 1 or (batch.max is not None and largest > batch.max):
            raise ShapeError(f"Triton may make a batch of any size up to {largest}, which the requirements rule out")
    if batch and not ranges:
        notes.append(f"requests are not batched; if {batch.name} is a batch, add --range {batch.name}=1:SIZE")
    lines = [f"# The model requires {printable(needed.condition)}" for needed in report.requires]
    lines += ['backend: "onnxruntime"', f"max_batch_size: {largest}"]
    for kind, values in (("input", report.inputs), ("output", report.outputs)):
        lines += [f"{kind} [", ",\n".join(_entry(value, largest > 0) for value in values), "]"]
    return "\n".join(lines), notes
