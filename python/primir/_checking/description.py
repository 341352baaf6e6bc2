"""What an ONNX file says about itself."""

import os
from dataclasses import dataclass

from primir._base.report import Value
from primir._native import describe_bytes, describe_file


@dataclass(frozen=True)
class Description:
    """Its values have the file's own names for sizes, and None for those without. A container has no dtype."""

    producer: str
    domain: str
    doc: str
    graph_name: str
    graph_doc: str
    version: int | None
    metadata: dict[str, str]
    inputs: list[Value]
    defaults: list[Value]
    """The inputs that have an initializer to fall back on."""
    outputs: list[Value]


def description_of(model: str | os.PathLike[str] | bytes) -> Description:
    fields = describe_bytes(model) if isinstance(model, bytes) else describe_file(model)
    values = {key: [Value(*row) for row in fields[key]] for key in ("inputs", "defaults", "outputs")}
    return Description(**fields | values)
