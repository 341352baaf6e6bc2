"""Run real MindSpore's MindIR exports of the API's test cases, which reach most of the ops that models use.

`python -m benchmarks.mindir_cases export FOLDER` needs MindSpore. It exports each case with fixed sizes and with
dynamic ones. MindSpore crashes on some, and running it again resumes with the next. `... compare FOLDER PYTHON` needs
primir, and compares its results for those files with the ones recorded in MindSpore's eager mode. Where they differ,
the MindSpore of PYTHON runs the file and decides.
"""

# mypy: allow-untyped-calls

import argparse
import collections
import contextlib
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

from benchmarks.mindspore_runner import Arrays, MindSpore, MindSporeError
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


def difference(outputs: Arrays, expected: Arrays, tolerance: float) -> str:
    if len(outputs) != len(expected):
        return f"there are {len(outputs)} outputs, not {len(expected)}"
    for i, (ours, theirs) in enumerate(zip(outputs, expected, strict=True)):
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, tolerance, tolerance, True):
            return f"output {i} is {ours.shape} {ours.ravel()[:6]}, not {theirs.shape} {theirs.ravel()[:6]}"
    return ""


def compare(case: Case, record: Any, path: Path, mindspore: MindSpore) -> tuple[str, str]:
    """The kind of outcome, and its details."""
    import primir

    try:
        report = primir.check(path)
        if report.diagnostics:
            message = report.diagnostics[0].message
            return "unknown op" if "there is no rule" in message else "warning", message
        outcome = "matches", ""
        for sizes, recorded in zip(case.bindings[: 1 + path.stem.endswith("dynamic")], record["runs"], strict=False):
            inputs = list(case.arrays(sizes).values())
            arrays = zip(report.inputs, inputs, strict=True)
            outputs = list(primir.compile(path).run({value.name: array for value, array in arrays}))
            eager = [np.reshape(values, shape) for _, shape, values in recorded]
            if from_eager := difference(outputs, eager, case.tolerance):
                if from_file := difference(outputs, mindspore.run(path, inputs), case.tolerance):
                    return "differs", from_file
                outcome = "matches only graph mode", from_eager
    except MindSporeError as error:
        return "undecided", f"{from_eager}, and MindSpore cannot run the file: {error}"
    except (ValueError, TypeError, OSError) as error:
        return "error", str(error)
    return outcome


def export_all(folder: Path) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    sys.path.append(str(folder))
    for case, _, path in exports(folder):
        if not path.with_suffix(".py").exists():
            try:
                export(case, path)
            except Exception as error:
                print(f"MindSpore cannot export {case.id}: {str(error).strip()[:100]}", flush=True)
    return 0


def compare_all(folder: Path, python: Path) -> int:
    counts = collections.Counter[str]()
    with contextlib.closing(MindSpore(python)) as mindspore:
        for case, record, path in exports(folder):
            if path.exists():
                outcome, details = compare(case, record, path, mindspore)
                counts[outcome] += 1
                if details:
                    print(f"{outcome}: {path.stem}: {case.id}\n{textwrap.indent(details, '    ')}", flush=True)
    print(dict(counts))
    return int(counts["differs"] > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    halves = parser.add_subparsers(dest="half", required=True)
    exporting, comparing = halves.add_parser("export"), halves.add_parser("compare")
    for half in (exporting, comparing):
        half.add_argument("folder", type=Path)
    comparing.add_argument("python", type=Path)
    arguments = parser.parse_args()
    if arguments.half == "export":
        return export_all(arguments.folder)
    return compare_all(arguments.folder, arguments.python)


if __name__ == "__main__":
    sys.exit(main())
