"""The registry's table of built-in ops, and the declarations of the functions that it names."""

import json
from collections.abc import Iterable

from codegen.declarations import OR_SCALAR, Attr, Op, Port

ARITIES = {"": "Arity::kOne", "?": "Arity::kOptional", "*": "Arity::kVariadic"}
PORT_KINDS = {"index": "Port::Kind::kIndex", "any": "Port::Kind::kAny"}


def braced(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def port_row(port: Port, sets: list[tuple[str, ...]]) -> str:
    variable = "std::nullopt" if port.variable is None else f"uint8_t{{{port.variable}}}"
    tensor = "Port::Kind::kTensorOrScalar" if port.spelling.endswith(OR_SCALAR) else "Port::Kind::kTensor"
    kind = PORT_KINDS.get(port.spelling, tensor)
    return braced([json.dumps(port.name), f"kSet{sets.index(port.dtypes)}", variable, ARITIES[port.arity], kind])


def attr_row(attr: Attr) -> str:
    default = "nullptr" if attr.default is None else attr.value(attr.default)
    required = json.dumps(attr.default is None and not attr.optional)
    choices = f"std::vector<std::string>{braced(map(json.dumps, attr.choices))}"
    return braced([json.dumps(attr.name), f"AttrDef::Kind::{attr.type.kind}", default, required, choices])


def enumerator(name: str) -> str:
    return f"k{name[0].upper()}{name[1:]}"


def flops_row(flops: int | str) -> str:
    formula, count = ("Result", flops) if isinstance(flops, int) else (flops, 1)
    return braced([f"Flops::Formula::{enumerator(formula)}", str(count)])


def op_row(op: Op, sets: list[tuple[str, ...]]) -> str:
    fields = {
        "name": json.dumps(op.name),
        "synonyms": f"std::vector<std::string>{braced(map(json.dumps, op.synonyms))}",
        "doc": json.dumps(op.doc),
        "operands": braced(port_row(port, sets) for port in op.operands),
        "results": braced(port_row(port, sets) for port in op.results),
        "attrs": braced(map(attr_row, op.attrs)),
        **dict.fromkeys(op.flags, "true"),
        "kind": f"OpKind::{enumerator(op.kind)}",
        "flops": flops_row(op.flops),
        "mindir": f"MindirForm::{enumerator(op.mindir)}",
        "rule": op.rule or "nullptr",
        "fold": op.fold or "nullptr",
        "expand": op.expand or "nullptr",
    }
    return "  ops.push_back(" + braced(f".{name} = {value}" for name, value in fields.items()) + ");\n"


def table_source(ops: list[Op]) -> str:
    sets = sorted({port.dtypes for op in ops for port in op.operands + op.results})
    return (
        '#include "ops/builtin_ops.h"\n#include "ops/rule_list.h"\n#include "utils/check_convert_utils.h"\n\n'
        "namespace mindspore::ops {\n\n"
        + "".join(f"constexpr TypeSet kSet{i} = {braced(dtypes)};\n" for i, dtypes in enumerate(sets))
        + "\nstd::vector<OpDef> BuiltinOps() {\n  std::vector<OpDef> ops;\n"
        + "".join(op_row(op, sets) for op in ops)
        + "  return ops;\n}\n\n}  // namespace mindspore::ops\n"
    )


def rule_list(ops: list[Op]) -> str:
    rules = sorted({op.rule for op in ops if op.rule})
    folds = sorted({op.fold for op in ops if op.fold})
    expansions = sorted({op.expand for op in ops if op.expand})
    return (
        '#pragma once\n\n#include "ops/op_def.h"\n\nnamespace mindspore::ops {\n\n'
        + "".join(f"void {rule}(Inference &op);\n" for rule in rules)
        + "".join(f"std::optional<abstract::Contents> {fold}(Inference &op);\n" for fold in folds)
        + "".join(f"std::vector<Ref> {expand}(Expansion &op);\n" for expand in expansions)
        + "\n}  // namespace mindspore::ops\n"
    )


def gradient_list(ops: list[Op]) -> str:
    declared = sorted((op for op in ops if op.gradient or op.no_gradient), key=lambda op: op.name)
    rows = (
        braced([json.dumps(op.name), op.gradient or "nullptr", json.dumps(op.no_gradient or "")]) for op in declared
    )
    return (
        '#pragma once\n\n#include "ops/backward.h"\n\nnamespace mindspore::ops {\n\n'
        + "".join(f"void {rule}(Backward &op);\n" for rule in sorted({op.gradient for op in ops if op.gradient}))
        + "\n/// Sorted by name.\ninline constexpr GradientDef kGradients[] = {\n"
        + "".join(f"  {row},\n" for row in rows)
        + "};\n\n}  // namespace mindspore::ops\n"
    )
