"""The direction of imports between the Python folders, as docs/architecture.md lists them."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

from codegen import tensor_stub

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "python/primir"
TABLE = (ROOT / "docs/architecture.md").read_text().partition("## Python folders")[2].partition("\n## ")[0]
ROWS = dict(re.findall(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|$", TABLE, re.MULTILINE))


def name_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


FILES = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi")]
MODULES = set(map(name_of, FILES))


def imports_in(source):
    """Also those inside functions and under TYPE_CHECKING, and modules that a string names."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from (x if (x := f"{node.module}.{alias.name}") in MODULES else node.module for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith(
            ("import_module", "__import__", "offer_lazily")
        ):
            yield from (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))


IMPORTS = {name: set() for name in MODULES}
for file in FILES:
    IMPORTS[name_of(file)] |= set(imports_in(file.read_text())) & MODULES


def folder_of(module):
    return module.partition(".")[2].partition(".")[0]


def test_hidden_imports_are_found():
    source = "def f():\n from primir import nn\nif TYPE_CHECKING:\n import primir\nimport_module('primir.ops')"
    assert set(imports_in(source)) == {"primir", "primir.nn", "primir.ops"}


def test_every_module_is_in_a_listed_folder():
    assert set(map(folder_of, MODULES)) == {*ROWS, "", "__main__", "_native", "_runtime"}
    assert len([path for path in PACKAGE.iterdir() if path.is_file()]) <= 8


@pytest.mark.parametrize("folder", ROWS)
def test_a_folder_imports_only_what_its_row_names(folder):
    above = list(ROWS)[: list(ROWS).index(folder)]
    named = above if ROWS[folder].strip() == "all above" else re.findall(r"`(\w+)`", ROWS[folder])
    assert set(named) <= set(above)
    allowed = {*named, folder, "_base", "_native", "_runtime"}
    own = [module for module in MODULES if folder_of(module) == folder]
    assert [(module, x) for module in own for x in IMPORTS[module] if folder_of(x) not in allowed] == []


def test_there_is_no_circle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_the_tracer_names_no_framework():
    words = re.compile(r"(?<!inspect\.)\b(Cell|Parameter|construct|cells_and_names|[Mm]ind[Ss]pore|torch)\b")
    assert [
        (x.name, *words.findall(x.read_text())) for x in PACKAGE.glob("_tracing/*.py") if words.search(x.read_text())
    ] == []


@pytest.mark.parametrize("module", ["common.tensor", "common.initializer", "nn.cell", "numpy", "ops.functional"])
def test_any_public_way_to_a_tensor_brings_its_methods(module):
    code = f"import sys, primir.{module}; print(sys.modules['primir._tensors.tensor'].Tensor([1, 2]).sum())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "3\n"


def test_an_unpickled_tensor_has_its_methods():
    def python(code, **given):
        return subprocess.check_output([sys.executable, "-c", f"import pickle, sys; {code}"], **given)

    data = python("import primir; pickle.dump(primir.Tensor([1, 2]), sys.stdout.buffer)")
    assert python("print(pickle.load(sys.stdin.buffer).sum())", input=data) == b"3\n"


def test_the_stub_of_tensor_is_fresh():
    assert tensor_stub.PATH.read_text() == tensor_stub.stub(), "run python -m codegen.tensor_stub"
