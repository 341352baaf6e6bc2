"""The examples in the README and in docs/ run, and print what the pages show."""

import importlib.util
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from benchmarks import corpus
from examples import demo

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEEDS_TORCH = pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="PyTorch is optional")


def examples(*languages):
    for page in PAGES:
        blocks = re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
        for number, (language, text) in enumerate(blocks):
            if language in languages:
                marks = [NEEDS_TORCH] if re.search(r"import torch|torch_net", text) else []
                yield pytest.param(text, id=f"{page.name}-{number}", marks=marks)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with the models that the pages name."""
    (tmp_path / "build").mkdir()
    onnx.save(demo.build_model(), tmp_path / "build/demo.onnx")
    (tmp_path / "bert_base.onnx").write_bytes(corpus.files()["bert_base.onnx"])
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.mark.parametrize("code", list(examples("python")))
def test_python_examples_pass_their_own_assertions(code, folder):
    assert "assert" in code
    # From a file, since control flow is rewritten from its source.
    Path("example.py").write_text(code)
    runpy.run_path(os.path.abspath("example.py"))


@pytest.mark.parametrize("transcript", list(examples("console")))
def test_commands_print_what_is_shown(transcript, folder):
    printed = ""
    for command in re.findall(r"^\$ (.*)$", transcript, re.MULTILINE):
        result = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        printed += f"$ {command}\n{result.stdout}"
    assert printed == transcript


@pytest.fixture(scope="module")
def sources():
    folders = ("mindspore", "examples", "tests/cpp")
    paths = (path for name in folders for path in (ROOT / name).rglob("*") if path.suffix in (".cc", ".toml", ".txt"))
    return [" ".join(path.read_text().split()) for path in paths]


@pytest.mark.parametrize("excerpt", list(examples("cpp", "toml", "cmake")))
def test_other_examples_are_excerpts_of_code_that_is_built(excerpt, sources):
    assert any(" ".join(excerpt.split()) in source for source in sources)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
