"""`primir verify`, and the hooks for pre-commit."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.python.formats.models import parse

ROOT = Path(__file__).parents[3]
RELU = parse("(float[n] x) => (y) { y = Relu(x) }")
NET = "import settings\ndef f(x):\n    return x[:, : settings.WIDTH]"
STATED = '[[model]]\nsource = "net.py:f"\ngiven = ["f32[n,9]"]\noutputs = "f32[n,{}]"\n'


def write_project(folder, width):
    folder.mkdir()
    (folder / "settings.py").write_text(f"WIDTH = {width}")
    (folder / "net.py").write_text(NET)
    (folder / "primir.toml").write_text(STATED.format(width))


def test_each_file_has_its_own_folder_and_modules(cli, tmp_path):
    write_project(tmp_path / "a", 3)
    write_project(tmp_path / "b", 5)
    result = cli("verify", "a/primir.toml", "b/primir.toml")
    assert (result.returncode, result.stdout) == (0, "ok: 2 models as stated\n")


def test_all_models_are_checked_and_the_worst_status_counts(cli, save, tmp_path):
    save(RELU)
    differing = '[[model]]\nsource = "model.onnx"\ninputs = { x = "f32[m]" }\n'
    (tmp_path / "primir.toml").write_text(differing)
    assert cli("verify").returncode == 1
    (tmp_path / "primir.toml").write_text(
        f'[[model]]\nsource = "absent.onnx"\n{differing}[[model]]\nsource = "model.onnx"'
    )
    result = cli("verify")
    assert result.returncode == 2 and result.stderr.startswith("primir: absent.onnx (model 1 of primir.toml): ")
    assert result.stdout.startswith("model     model.onnx (model 2 of primir.toml)\ndiffers   axis 0 of the input 'x'")
    assert result.stdout.endswith("failed: 2 of 3 models\n")


def test_the_keys_for_loading_reach_the_model(cli, save, tmp_path):
    save(parse("(float[n] x, int64[1] times) => (y) { y = Tile(x, times) }"))
    (tmp_path / "net.py").write_text("import sys\nWIDTH = int(sys.argv[2])\ndef f(x):\n    return x[:, :WIDTH]")
    tiled = '[[model]]\nsource = "model.onnx"\ndims = { n = 5 }\nvalues = { times = [3] }\noutputs = "f32[15]"\n'
    (tmp_path / "primir.toml").write_text(tiled + STATED.format(4) + 'args = "--width 4"')
    assert cli("verify").stdout == "ok: 2 models as stated\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read 'primir.toml'"),
        ("[[model", "is no TOML file"),
        ("", "must have a [[model]] table"),
        ('[model]\nsource = "model.onnx"', "must have a [[model]] table"),
        ('requires = []\n[[model]]\nsource = "model.onnx"', "and nothing else"),
        ("[[model]]", "model 1 of primir.toml: it needs a source"),
        *(
            (f'[[model]]\nsource = "model.onnx"\n{line}', cause)
            for line, cause in [
                ('output = "f32[n]"', "no key 'output'"),
                ("dims = 3", "dims must be a table"),
                ('dims = { n = "3" }', "must be an integer"),
                ("given = [3]", "an input's type is a string"),
                ('args = "\'"', "cannot read args"),
                ('requires = ["n"]', "a requirement is"),
            ]
        ),
    ],
)
def test_a_malformed_file_is_refused(cli, save, tmp_path, text, cause):
    save(RELU)
    if text is not None:
        (tmp_path / "primir.toml").write_text(text)
    result = cli("verify")
    assert result.returncode == 2 and cause in result.stderr


def test_the_documented_hooks_stop_a_commit(save, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    hooks, project = tmp_path / "hooks", tmp_path / "project"

    def git(folder, *arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def commit(folder):
        git(folder, "add", "--all")
        return git(folder, "commit", "--message", "Change")

    hooks.mkdir()
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    git(hooks, "init")
    commit(hooks)
    config = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/testing-models.md").read_text(), re.DOTALL)[1]
    config = config.replace("COMMIT", git(hooks, "rev-parse", "HEAD").stdout.strip())
    write_project(project, 3)
    (project / ".pre-commit-config.yaml").write_text(config.replace("PRIMIR_REPOSITORY", str(hooks)))
    save(RELU, "project/model.onnx")
    git(project, "init")
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=project, check=True)
    result = commit(project)
    assert (result.returncode, result.stdout.count("Passed")) == (0, 2), result.stdout

    (project / "settings.py").write_text("WIDTH = 4")
    save(parse("(float[2] a, float[3] b) => (y) { y = Add(a, b) }"), "project/model.onnx")
    result = commit(project)
    assert (result.returncode, result.stdout.count("Failed")) == (1, 2)
    assert "found   float32[n, 4]" in result.stdout and "do not broadcast" in result.stdout

    git(project, "reset", "--hard")
    (project / "settings.py").unlink()
    result = commit(project)
    assert result.returncode == 1 and "settings" in result.stdout
