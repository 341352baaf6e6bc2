"""Reads the op declaration files. docs/adding-an-op.md describes their syntax."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from codegen.dtypes import TYPE_IDS, parse_dtypes

Table = dict[str, Any]

FLAGS = ("same_dtype", "in_place", "unranked", "impure", "commutes", "idle_if_same_type")
NOT_INHERITED = {"doc", "header", "synonyms", "class_aliases", "fold", "expand", "gradient", "no_gradient"}
NOT_INHERITED |= {"flops", "mindir", "commutes", "idle_if_same_type"}
KEYS = NOT_INHERITED | {"like", "kind", "operands", "results", "types", "attrs", "attr_aliases", "rule"}
KINDS = ("other", "elementwise", "reshape", "move", "reduce", "pairwise", "loop")
FLOP_FORMULAS = (
    *("unknown", "Operand", "Pool", "MatrixProduct", "Convolution", "TransposedConvolution", "ConvolutionGradient"),
    *("Recurrence", "Attention", "ProjectedAttention"),
)
IMPORTED_DOMAINS = ("microsoft", "ml")
"""Their ops only come from files, so they get no class."""
OR_SCALAR = " or scalar"


@dataclass(frozen=True)
class AttrType:
    kind: str
    """The enumerator of AttrDef::Kind."""
    cpp: str


ATTR_TYPES = {
    "bool": AttrType("kBool", "bool"),
    "int": AttrType("kInt", "int64_t"),
    "float": AttrType("kFloat", "float"),
    "string": AttrType("kString", "std::string"),
    "ints": AttrType("kInts", "std::vector<int64_t>"),
    "int_list": AttrType("kInts", "std::vector<int64_t>"),
    "int_rows": AttrType("kIntRows", "std::vector<std::vector<int64_t>>"),
    "floats": AttrType("kFloats", "std::vector<float>"),
    "strings": AttrType("kStrings", "std::vector<std::string>"),
    "tensor": AttrType("kTensor", "tensor::TensorPtr"),
    "dtype": AttrType("kInt", "TypeId"),
    "type": AttrType("kString", "std::string"),
    "Format": AttrType("kInt", "Format"),
    "PadMode": AttrType("kInt", "PadMode"),
    "Reduction": AttrType("kInt", "Reduction"),
}


class DeclarationError(Exception):
    """A declaration that cannot be understood."""


@dataclass(frozen=True)
class Port:
    name: str
    arity: str
    """Empty, `?` for optional or `*` for variadic."""
    spelling: str
    """The type as declared: a variable or a set of dtypes, perhaps with `or scalar`; `index`; or `any`."""
    dtypes: tuple[str, ...]
    variable: int | None


@dataclass(frozen=True)
class Attr:
    name: str
    type_name: str
    optional: bool
    default: str | None
    choices: tuple[str, ...]

    @property
    def type(self) -> AttrType:
        return ATTR_TYPES[self.type_name]

    def literal(self, text: str) -> str:
        """A value of this attribute in C++."""
        match self.type_name:
            case "float":
                return f"{float(text)}F"
            case "string":
                return f'"{text}"'
            case "dtype":
                return TYPE_IDS[text]
            case _:
                return text.replace("[", "{").replace("]", "}")

    def value(self, text: str) -> str:
        """The same as a ValuePtr."""
        literal = self.literal(text)
        return f"MakeValue<{self.type.cpp}>({f'{{{literal}}}' if self.type_name == 'int_list' else literal})"


@dataclass(frozen=True)
class Op:
    name: str
    family: str
    doc: str
    header: str
    synonyms: tuple[str, ...]
    class_aliases: tuple[str, ...]
    operands: tuple[Port, ...]
    results: tuple[Port, ...]
    types: dict[str, str]
    attrs: tuple[Attr, ...]
    attr_aliases: dict[str, Attr]
    flags: tuple[str, ...]
    kind: str
    flops: int | str
    """A number for each element of the result, a formula's name, or `expansion`."""
    mindir: str
    rule: str | None
    fold: str | None
    expand: str | None
    gradient: str | None
    no_gradient: str | None
    """Why the op cannot be differentiated."""

    @property
    def domain(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def has_class(self) -> bool:
        return self.domain not in IMPORTED_DOMAINS

    @property
    def class_name(self) -> str:
        return self.name.rpartition(".")[2]


def parse_port(text: str, types: dict[str, str]) -> Port:
    match = re.fullmatch(r"(\w+)([?*]?): (.+)", text)
    if not match:
        raise DeclarationError(f"{text!r} is not like 'name: type'")
    name, arity, spelling = match.groups()
    element = spelling.removesuffix(OR_SCALAR)
    dtypes = parse_dtypes({"index": "int32 + int64", "any": "all", **types}.get(element, element))
    return Port(name, arity, spelling, dtypes, list(types).index(element) if element in types else None)


def parse_attr(text: str) -> Attr:
    match = re.fullmatch(r"(\w+)(\??): ([\w|]+)(?: = (.+))?", text)
    if not match or not ("|" in match[3] or match[3] in ATTR_TYPES):
        raise DeclarationError(f"{text!r} is not like 'name: type = default'")
    name, optional, type_name, default = match.groups()
    choices = tuple(type_name.split("|")) if "|" in type_name else ()
    return Attr(name, "string" if choices else type_name, bool(optional), default, choices)


def one_of(table: Table, key: str, choices: tuple[str, ...]) -> str:
    """The first is the default."""
    value: str = table.get(key, choices[0])
    if value not in choices:
        raise DeclarationError(f"{key} must be one of {', '.join(choices)}, but is {value!r}")
    return value


def parse_flops(table: Table, kind: str) -> int | str:
    if "flops" in table:
        return table["flops"] if isinstance(table["flops"], int) else one_of(table, "flops", FLOP_FORMULAS)
    if kind in ("reshape", "move"):
        return 0
    if "expand" in table:
        return "expansion"
    if kind not in ("elementwise", "reduce"):
        raise DeclarationError('it needs flops, a kind that implies them, or an expansion; flops may be "unknown"')
    return 1 if kind == "elementwise" else "Operand"


def parse_op(name: str, family: str, table: Table) -> Op:
    if unknown := table.keys() - KEYS - set(FLAGS):
        raise DeclarationError(f"unknown keys {sorted(unknown)}")
    if "gradient" in table and "no_gradient" in table:
        raise DeclarationError("gradient and no_gradient exclude each other")
    domain, _, class_name = name.rpartition(".")
    stem = table.get("header", re.sub(r"(?<!^)(?=[A-Z])", "_", class_name).lower())
    types = table.get("types", {})
    attrs = tuple(map(parse_attr, table.get("attrs", ())))
    attrs_by_name = {attr.name: attr for attr in attrs}
    class_aliases = tuple(table.get("class_aliases", ()))
    kind = one_of(table, "kind", KINDS)
    return Op(
        name=name,
        family=family,
        doc=table["doc"],
        header=str(Path("ops", domain, f"{stem}.h")),
        synonyms=(*class_aliases, *table.get("synonyms", ())),
        class_aliases=class_aliases,
        operands=tuple(parse_port(text, types) for text in table["operands"]),
        results=tuple(parse_port(text, types) for text in table["results"]),
        types=types,
        attrs=attrs,
        attr_aliases={alias: attrs_by_name[target] for alias, target in table.get("attr_aliases", {}).items()},
        flags=tuple(flag for flag in FLAGS if table.get(flag)),
        kind=kind,
        flops=parse_flops(table, kind),
        mindir=one_of(table, "mindir", ("none", "same", "float")),
        rule=table.get("rule"),
        fold=table.get("fold"),
        expand=table.get("expand"),
        gradient=table.get("gradient"),
        no_gradient=table.get("no_gradient"),
    )


def read_family(path: Path) -> Iterator[Op]:
    tables = tomllib.loads(path.read_text())
    for domain in ("onnx", *IMPORTED_DOMAINS):
        tables |= {f"{domain}.{name}": table for name, table in tables.pop(domain, {}).items()}

    def with_inherited(table: Table) -> Table:
        base = with_inherited(tables[table["like"]]) if "like" in table else {}
        return {key: value for key, value in base.items() if key not in NOT_INHERITED} | table

    for name, table in tables.items():
        try:
            yield parse_op(name, path.stem, with_inherited(table))
        except KeyError as error:
            raise DeclarationError(f"{path}: {name}: {error} is missing or unknown") from None
        except DeclarationError as error:
            raise DeclarationError(f"{path}: {name}: {error}") from None


def read_ops(folder: Path) -> list[Op]:
    ops = [op for path in sorted(folder.glob("*.toml")) for op in read_family(path)]
    names = [name for op in ops for name in (op.name, op.header, *op.synonyms)]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise DeclarationError(f"declared twice: {sorted(repeated)}")
    return ops
