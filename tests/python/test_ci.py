"""What continuous integration needs of `primir check`."""

import json
import os
import pty
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from primir._cli.main import make_parser
from tests.python.formats.models import parse

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def models(save):
    save(parse("(float[n] x) => (y) { y = Relu(x) }"), "sound.onnx")
    save(parse("(float[2] a, float[3] b) => (y) { [sum] y = Add(a, b) }"), "faulty one.onnx")
    # The file's claim about its output is wrong.
    save(parse("(float[2] x) => (float[3] y) { y = Relu(x) }"), "doubtful.onnx")


def test_several_models_are_all_checked_and_the_worst_status_counts(cli):
    assert cli("check", "sound.onnx", "doubtful.onnx").stdout.endswith("\nok: 2 models\n")
    assert cli("check", "faulty one.onnx", "sound.onnx").returncode == 1
    result = cli("check", "absent.onnx", "faulty one.onnx", "sound.onnx")
    assert result.returncode == 2 and result.stderr.startswith("primir: absent.onnx: ")
    assert f"model     sound.onnx\n{cli('check', 'sound.onnx').stdout}\nfailed: 2 of 3 models\n" in result.stdout


def test_json_has_a_line_for_each_model(cli):
    first, second = map(json.loads, cli("check", "sound.onnx", "faulty one.onnx", "--json").stdout.splitlines())
    assert first == {"model": "sound.onnx"} | json.loads(cli("check", "sound.onnx", "--json").stdout)
    assert (second["model"], second["ok"]) == ("faulty one.onnx", False)


def test_python_models_keep_their_own_modules(cli, tmp_path):
    for name, width in (("a", 3), ("b", 5)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "settings.py").write_text(f"WIDTH = {width}")
        (tmp_path / name / "net.py").write_text("import settings\ndef f(x):\n    return x[:, : settings.WIDTH]")
    lines = cli("check", "a/net.py:f", "b/net.py:f", "--input", "x=f32[1,9]", "--json").stdout.splitlines()
    assert [json.loads(line)["outputs"][0]["shape"] for line in lines] == [[1, 3], [1, 5]]


def test_warnings_are_errors_on_request(cli):
    lenient, strict = cli("check", "doubtful.onnx"), cli("check", "doubtful.onnx", "--warnings-as-errors")
    assert (lenient.returncode, strict.returncode) == (0, 1)
    assert "\nwarning " in lenient.stdout and "\nerror " in strict.stdout and "\nfailed: " in strict.stdout
    assert cli("check", "sound.onnx", "--warnings-as-errors").returncode == 0


def test_sarif_names_the_file_and_the_node(cli):
    result = cli("check", "sound.onnx", "faulty one.onnx", "doubtful.onnx", "absent.onnx", "--sarif")
    log = json.loads(result.stdout)
    (run,) = log["runs"]
    places = [found["locations"][0] for found in run["results"]]
    assert (result.returncode, log["version"], run["tool"]["driver"]["name"]) == (2, "2.1.0", "primir")
    assert [found["level"] for found in run["results"]] == ["error", "warning", "error"]
    assert {found["ruleId"] for found in run["results"]} == {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert places[0]["physicalLocation"]["artifactLocation"]["uri"] == "faulty%20one.onnx"
    assert places[0]["logicalLocations"] == [{"fullyQualifiedName": "sum"}]


def test_sarif_names_the_line_of_a_python_model(cli, tmp_path):
    lines = Path(shutil.copy(ROOT / "examples/faulty.py", tmp_path)).read_text().splitlines()
    log = json.loads(cli("check", "faulty.py:Net", "--input", "x=f32[1,3,32,32]", "--sarif").stdout)
    place = log["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "faulty.py"
    assert "y + self.shortcut(x)" in lines[place["region"]["startLine"] - 1]


def sarif_of_net(cli, tmp_path, source="net.py", above=""):
    (tmp_path / "net.py").write_text(
        f"{above}from primir import ops\ndef net(x):\n    return ops.reshape(x, (7, -1))\n"
    )
    return json.loads(cli("check", f"{source}:net", "--input", "x=f32[2,3]", "--sarif").stdout)["runs"][0]


def test_sarif_has_what_github_requires(cli, tmp_path):
    run = sarif_of_net(cli, tmp_path)
    for rule in run["tool"]["driver"]["rules"]:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    (result,) = run["results"]
    region = result["locations"][0]["physicalLocation"]["region"]
    assert region == {"startLine": 3, "startColumn": 5, "endLine": 3, "endColumn": 35}
    (moved,) = sarif_of_net(cli, tmp_path, above="# A new line.\n")["results"]
    assert (
        moved["partialFingerprints"]["primaryLocationLineHash"]
        == result["partialFingerprints"]["primaryLocationLineHash"]
    )


def test_sarif_doubles_braces_and_follows_links(cli, tmp_path):
    (tmp_path / "link.py").symlink_to("net.py")
    (result,) = sarif_of_net(cli, tmp_path, "link.py")["results"]
    assert "{{7, -1}}" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "net.py"


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_on_a_terminal(tmp_path, variables, coloured):
    reader, terminal = pty.openpty()
    command = [Path(sys.executable).with_name("primir"), "check", "faulty one.onnx"]
    subprocess.run(
        command, stdout=terminal, cwd=tmp_path, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    )
    text = os.read(reader, 65536)
    os.close(reader)
    os.close(terminal)
    assert b"error" in text and (b"\x1b[" in text) == coloured


def test_no_colour_in_a_pipe(cli):
    assert "\x1b" not in cli("check", "faulty one.onnx", env=os.environ | {"TERM": "xterm", "NO_COLOR": ""}).stdout


def test_version(cli):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version").stdout == f"primir {version}\n"


@pytest.mark.parametrize(
    "command", ["check", "verify", "diff", "infer", "show", "why", "run", "simplify", "export", "ops"]
)
def test_the_examples_in_the_help_are_valid(command, capsys):
    with pytest.raises(SystemExit):
        make_parser().parse_args([command, "--help"])
    examples = [line for line in capsys.readouterr().out.splitlines() if line.startswith("  primir ")]
    assert examples and all(make_parser().parse_args(shlex.split(line.partition(">")[0])[1:]) for line in examples)
