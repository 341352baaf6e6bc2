"""A model's inputs, outputs and metadata in ONNX Runtime's terms."""

from collections.abc import Collection
from dataclasses import dataclass

from primir._base.report import Value
from primir._checking.description import Description

__all__ = ["ModelMetadata", "NodeArg"]

_UNSET_VERSION = 2**63 - 1


@dataclass(frozen=True)
class NodeArg:
    """An input or an output."""

    name: str
    type: str
    """Such as `tensor(float)` or `seq(map(int64,tensor(float)))`."""
    _sizes: tuple[int | str | None, ...]

    @property
    def shape(self) -> list[int | str | None]:
        """Empty if the rank is unknown. A new list each time, since programs fill in the sizes."""
        return [*self._sizes]

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def metadata_of(file: Description) -> ModelMetadata:
    version = _UNSET_VERSION if file.version is None else file.version
    return ModelMetadata(
        file.producer, file.graph_name, file.domain, file.doc, file.graph_doc, version, {**file.metadata}
    )


def element_name(dtype: str | None) -> str:
    names = {"float32": "float", "float64": "double", "float8_e8m0fnu": "float8e8m0", "float4_e2m1fn": "float4e2m1"}
    return names.get(str(dtype), str(dtype).replace("_", ""))


def _type_name(value: Value) -> str:
    if (held := value.container) is None:
        return f"tensor({element_name(value.dtype)})"
    if held.kind == "map":
        return f"map({element_name(held.key)},{_type_name(held.element)})"
    return f"{'seq' if held.kind == 'sequence' else 'optional'}({_type_name(held.element)})"


def node_arg(declared: Value, inferred: Value, labels: Collection[str] = ()) -> NodeArg:
    """A size is an inferred number, or else what the file says, or else an inferred one of the inputs' `labels`."""
    stated, found = declared.shape, inferred.shape
    if found is None:
        return NodeArg(declared.name, _type_name(inferred), stated or ())
    if stated is None or len(stated) != len(found):
        stated = (None,) * len(found)
    sizes = (
        size if isinstance(size, int) or (own is None and size in labels) else own
        for own, size in zip(stated, found, strict=True)
    )
    return NodeArg(declared.name, _type_name(inferred), tuple(sizes))
