"""Run real MindSpore's MindIR exports of the API's test cases, which reach most of the ops that models use.

`python -m benchmarks.mindir_cases export FOLDER` needs MindSpore. It exports each case with fixed sizes and with
dynamic ones, and running it again resumes. `... compare FOLDER` needs primir, and compares its results for those files
with the ones recorded from MindSpore.
"""

# mypy: allow-untyped-calls

import argparse
import collections
import importlib
import json
import lzma
import re
import sys
import textwrap
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tests.python.api.cases import RECORDS, Case, cases_of, families

# MindSpore compiles from source files, so each case becomes one.
SOURCE = """
import mindspore as ms, mindspore.numpy as mnp, numpy as np
from mindspore import Tensor, nn, ops

class Model(nn.Cell):
    def construct(self, {inputs}):
{body}
"""


def exports(folder: Path) -> Iterator[tuple[Case, Any, Path]]:
    """Each case, its record and a file for it."""
    for kind in ("static", "dynamic"):
        for family in families():
            records = json.loads(lzma.decompress((RECORDS / f"{family}.json.xz").read_bytes()))
            for case in cases_of(family):
                if case.id in records and (kind == "static" or len(case.bindings) > 1):
                    yield case, records[case.id], folder / f"{family}_{zlib.crc32(case.id.encode()):08x}_{kind}.mindir"


def export(case: Case, path: Path) -> None:
    import mindspore.numpy

    import mindspore

    *statements, result = re.sub(r"\bnet\b", "self.net", case.oracle or case.code).split("\n")
    body = textwrap.indent("\n".join([*statements, f"return {result}"]), " " * 8)
    path.with_suffix(".py").write_text(SOURCE.format(inputs=", ".join(case.inputs), body=body))
    importlib.invalidate_caches()
    model = importlib.import_module(path.stem).Model()
    model.net = case.build(mindspore)[1]
    inputs = [mindspore.Tensor(array) for array in case.arrays(case.bindings[0]).values()]
    for i, other in enumerate(case.arrays(case.bindings[-1]).values()):
        if path.stem.endswith("dynamic") and other.shape != inputs[i].shape:
            shape = [a if a == b else None for a, b in zip(inputs[i].shape, other.shape, strict=True)]
            inputs[i] = mindspore.Tensor(shape=shape, dtype=inputs[i].dtype)
    mindspore.export(model, *inputs, file_name=str(path), file_format="MINDIR")


def compare(case: Case, record: Any, path: Path) -> tuple[str, str]:
    """The kind of outcome, and its details."""
    import primir

    try:
        report = primir.check(path)
        if report.diagnostics:
            message = report.diagnostics[0].message
            return "unknown op" if "there is no rule" in message else "warning", message
        for sizes, expected in zip(case.bindings[: 1 + path.stem.endswith("dynamic")], record["runs"], strict=False):
            arrays = zip(report.inputs, case.arrays(sizes).values(), strict=True)
            outputs = primir.compile(path).run({value.name: array for value, array in arrays})
            for i, (output, (_, shape, values)) in enumerate(zip(outputs, expected, strict=True)):
                if output.shape != tuple(shape) or not np.allclose(
                    output.ravel(), values, case.tolerance, case.tolerance, True
                ):
                    return "differs", f"output {i} is {output.shape} {output.ravel()[:6]}, not {shape} {values[:6]}"
    except (ValueError, TypeError, OSError) as error:
        return "error", str(error)
    return "matches", ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", choices=("export", "compare"))
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    sys.path.append(str(arguments.folder))
    counts = collections.Counter[str]()
    for case, record, path in exports(arguments.folder):
        if arguments.half == "compare" and path.exists():
            outcome, details = compare(case, record, path)
            counts[outcome] += 1
            if details:
                print(f"{outcome}: {path.stem}: {case.id}\n{textwrap.indent(details, '    ')}", flush=True)
        elif arguments.half == "export" and not path.with_suffix(".py").exists():
            try:
                export(case, path)
            except Exception as error:
                print(f"MindSpore cannot export {case.id}: {str(error).strip()[:100]}", flush=True)
    print(dict(counts))
    return int(counts["differs"] > 0)


if __name__ == "__main__":
    sys.exit(main())
