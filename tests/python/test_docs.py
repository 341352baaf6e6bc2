"""The examples in the README and in docs/ run and print what the pages show, and their links lead somewhere."""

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
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NEEDS_TORCH = pytest.mark.skipif(importlib.util.find_spec("torch") is None, reason="PyTorch is optional")


def marks_of(text):
    return [NEEDS_TORCH] if re.search(r"import torch|torch_net", text) else []


def examples(*languages):
    for page in PAGES:
        for number, (language, text) in enumerate(BLOCK.findall(page.read_text())):
            if language in languages:
                yield pytest.param(text, id=f"{page.name}-{number}", marks=marks_of(text))


def shell(command):
    return subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def replayed(transcript):
    commands = re.findall(r"^\$ (.*)$", transcript, re.MULTILINE)
    return "".join(f"$ {command}\n{shell(command).stdout}" for command in commands)


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture
def folder(empty_folder, tmp_path):
    """The working folder, with the models that the pages name."""
    (tmp_path / "build").mkdir()
    onnx.save(demo.build_model(), tmp_path / "build/demo.onnx")
    (tmp_path / "bert_base.onnx").write_bytes(corpus.files()["bert_base.onnx"])
    shutil.copytree(ROOT / "examples", tmp_path / "examples")


@pytest.mark.parametrize("code", list(examples("python")))
def test_python_examples_pass_their_own_assertions(code, folder):
    assert "assert" in code
    # From a file, since control flow is rewritten from its source.
    Path("example.py").write_text(code)
    runpy.run_path(os.path.abspath("example.py"))


@pytest.mark.parametrize("transcript", list(examples("console")))
def test_commands_print_what_is_shown(transcript, folder):
    assert replayed(transcript) == transcript


def apply(diff, file):
    old, new = ("".join(re.findall(rf"^[ {sign}](.*\n)", diff, re.MULTILINE)) for sign in "-+")
    assert file.read_text().count(old) == 1
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize(
    "page", [pytest.param(page, id=page.name, marks=marks_of(page.read_text())) for page in TUTORIALS]
)
def test_a_tutorial_can_be_followed_from_start_to_end(page, empty_folder, monkeypatch):
    """A block that holds no commands is saved as, or changes, the file that is named just before it."""
    monkeypatch.setenv("PRIMIR", str(ROOT))
    *steps, _ = BLOCK.split(page.read_text())
    assert steps
    for prose, language, text in zip(steps[::3], steps[1::3], steps[2::3], strict=True):
        if language == "console":
            assert replayed(text) == text
        elif language == "sh":
            result = shell(f"set -e\n{text}")
            assert result.returncode == 0, result.stdout
        else:
            (name,) = re.findall(r"`(\S+)`:\s*\Z", prose)
            if language == "diff":
                apply(text, Path(name))
            else:
                Path(name).write_text(text)


@pytest.fixture(scope="module")
def sources():
    folders = ("mindspore", "examples", "tests/cpp")
    paths = (path for name in folders for path in (ROOT / name).rglob("*") if path.suffix in (".cc", ".toml", ".txt"))
    return [" ".join(path.read_text().split()) for path in paths]


@pytest.mark.parametrize("excerpt", list(examples("cpp", "toml", "cmake")))
def test_other_examples_are_excerpts_of_code_that_is_built(excerpt, sources):
    assert any(" ".join(excerpt.split()) in source for source in sources)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]), ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
