"""Usage: python -m codegen SOURCE_FOLDER OUTPUT_FOLDER"""

import sys
from pathlib import Path

from codegen import onnx_table, op_classes, op_reference, op_table
from codegen.declarations import DeclarationError, read_ops

NOTICE = "// Generated from the op declarations. Do not edit.\n"


def generate(source: Path) -> dict[str, str]:
    """The text of each generated file, by path."""
    ops = read_ops(source / "core/ops/declarations")
    code = {
        **{f"include/{op.header}": op_classes.class_header(op) for op in ops if op.has_class},
        "private/ops/rule_list.h": op_table.rule_list(ops),
        "private/ops/gradient_list.h": op_table.gradient_list(ops),
        "builtin_ops.cc": op_table.table_source(ops),
        "onnx_forms.cc": onnx_table.table_source(source / "formats/onnx/operators.toml", ops),
    }
    return {name: NOTICE + text for name, text in code.items()} | {"ops.md": op_reference.reference(ops)}


def main(source: Path, output: Path) -> None:
    files = {output / name: text for name, text in generate(source).items()}
    for stale in {path for path in output.rglob("*") if path.is_file()} - files.keys():
        stale.unlink()
    for path, text in files.items():
        # Leaving unchanged files alone keeps their dependants from being rebuilt.
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), Path(sys.argv[2]))
    except DeclarationError as error:
        sys.exit(str(error))
