"""The table that maps each version of each ONNX operator onto an op. operators.toml describes its own syntax."""

import json
import tomllib
from collections.abc import Iterator
from pathlib import Path

from codegen.declarations import DeclarationError, Op, Port, Table
from codegen.dtypes import parse_dtypes
from codegen.op_table import braced

ANY_NUMBER = 1 << 20
ENCODINGS = {
    "bool": "kBool",
    "int": "kInt",
    "float": "kFloat",
    "string": "kString",
    "ints": "kInts",
    "int_list": "kIntAsList",
    "floats": "kFloats",
    "strings": "kStrings",
    "tensor": "kTensor",
    "dtype": "kDType",
    "type": "kType",
}


def count_range(ports: tuple[Port, ...], given: list[int] | None) -> list[int]:
    variadic = any(port.arity == "*" for port in ports)
    return given or [sum(port.arity != "?" for port in ports), ANY_NUMBER if variadic else len(ports)]


def listed_types(form: Table) -> dict[str, str]:
    """ONNX's types of the attributes that are lists there and tensors here."""
    return {name: type_name for type_name, names in form.get("as_tensor", {}).items() for name in names}


def attribute_rows(op: Op, form: Table) -> Iterator[str]:
    added = {name: since for since, names in form.get("attrs_added", {}).items() for name in names}
    names = {ours: theirs for theirs, ours in form.get("rename", {}).items()}
    for attr in op.attrs:
        if attr.name in form.get("without", ()) or attr.name not in form.get("only", [attr.name]):
            continue
        name = names.get(attr.name, attr.name)
        required = name in form.get("required", ())
        encoding = f"Encoding::{ENCODINGS[listed_types(form).get(attr.name, attr.type_name)]}"
        yield braced([f'"{name}"', encoding, f'"{attr.name}"', "0", added.get(name, "0"), json.dumps(required)])
    for name, move in form.get("as_operand", {}).items():
        position = [port.name for port in op.operands].index(move["operand"])
        required = name in form.get("required", ())
        encoding = f"Encoding::{ENCODINGS[move['type']]}"
        yield braced([f'"{name}"', encoding, '""', str(position), "0", json.dumps(required)])


def refusal_rows(op: Op, form: Table) -> Iterator[str]:
    ports = [port.name for port in (*op.operands, *op.results)]
    for port, stretches in form.get("refuses", {}).items():
        for stretch, dtypes in stretches.items():
            first, end = stretch.split("..")
            yield braced([str(ports.index(port)), first or "0", end or str(ANY_NUMBER), braced(parse_dtypes(dtypes))])


def form_row(name: str, since: int, form: Table, ops: dict[str, Op]) -> str:
    op = ops[form.get("op", f"onnx.{name}" if f"onnx.{name}" in ops else name)]
    attrs = {attr.name: attr for attr in op.attrs}
    positions = [port.name for port in op.operands]
    presets = {key: json.dumps(value).strip('"') for key, value in form.get("set", {}).items()}
    fields = {
        "name": f'"{name}"',
        "since": str(since),
        "op": f'"{op.name}"',
        "inputs": braced(map(str, count_range(op.operands, form.get("inputs")))),
        "outputs": braced(map(str, count_range(op.results, form.get("outputs")))),
        "input_places": braced(str(positions.index(operand)) for operand in form.get("input_order", ())),
        "attributes": braced(attribute_rows(op, form)),
        "presets": braced(braced([f'"{key}"', attrs[key].value(text)]) for key, text in presets.items()),
        "default_operand": str(form.get("default_operand", "std::nullopt")),
        "late_dtypes": braced(
            braced([str(ANY_NUMBER) if opset == "never" else opset, "TypeSet" + braced(parse_dtypes(text))])
            for opset, text in form.get("dtypes_added", {}).items()
        ),
        "refusals": braced(refusal_rows(op, form)),
        "runs_in": "TypeSet" + braced(parse_dtypes(form["runs_in"])) if "runs_in" in form else "std::nullopt",
        "grows": json.dumps(form.get("grows", False)),
        "instead_of_last_input": json.dumps(form.get("instead_of_last_input", "")),
        "unread_graphs": braced(map(json.dumps, form.get("unread_graphs", ()))),
    }
    return "  forms.push_back(" + braced(f".{key} = {value}" for key, value in fields.items()) + ");\n"


def form_rows(name: str, newest: Table, ops: dict[str, Op]) -> Iterator[str]:
    """One row for each stretch of opsets, newest first. Each `before` table changes the form that follows it."""
    changes = sorted(((int(opset), table) for opset, table in newest.get("before", {}).items()), reverse=True)
    form = newest
    for opset, change in changes:
        yield form_row(name, opset, form, ops)
        form = form | change
    yield form_row(name, newest["since"], form, ops)


def forms_function(function: str, path: Path, tables: Table, ops: dict[str, Op], domain: Table) -> str:
    rows: list[str] = []
    for name, table in tables.items():
        try:
            rows += form_rows(name, defaults(name, domain) | table, ops)
        except (KeyError, ValueError) as error:
            raise DeclarationError(f"{path}: {name}: {error} is missing or unknown") from None
    body = "  std::vector<OperatorForm> forms;\n" + "".join(rows) + "  return forms;\n"
    return f"std::vector<OperatorForm> {function}() {{\n{body}}}\n\n"


def defaults(name: str, domain: Table) -> Table:
    return {"since": 1, "op": f"{domain['ops']}.{name}", "grows": domain.get("grows", False)} if domain else {}


def table_source(path: Path, ops: list[Op]) -> str:
    """`path` is the table of the default domain. Those of the others lie in the folder `domains` next to it."""
    by_name = {op.name: op for op in ops}
    functions = [forms_function("OperatorForms", path, tomllib.loads(path.read_text()), by_name, {})]
    rows = []
    for i, file in enumerate(sorted(path.parent.glob("domains/*.toml"), key=lambda file: file.stem)):
        domain = tomllib.loads(file.read_text())
        functions.append("static " + forms_function(f"Forms{i}", file, domain["operators"], by_name, domain))
        is_default = file.stem == "ai.onnx"
        newest = "kNewestOpset" if is_default else str(domain["newest"])
        rows.append(braced([json.dumps("" if is_default else file.stem), newest, f"Forms{i}"]))
    return (
        '#include "formats/onnx/operator_form.h"\n\nnamespace mindspore::onnx {\n\n'
        + "".join(functions)
        + f"std::span<const Domain> Domains() {{\n  static constexpr Domain kDomains[] = {braced(rows)};\n"
        + "  return kDomains;\n}\n\n}  // namespace mindspore::onnx\n"
    )
