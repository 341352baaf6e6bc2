"""`primir show`: the text, `--fit`, and the page as a file. tests/page/ opens the page in a browser."""

import html
import pickle
import re
import sys

import pytest

import primir
from primir._show.units import parse_bytes
from tests.python.formats.models import parse

# It has 24 bytes of weights, and at the Softmax 8 + 12 + 12 bytes for each row.
DENSE = parse("""(float[batch, 2] x) => (y) <float[2, 3] w = {1, 2, 3, 4, 5, 6}> {
    ["/dense/MatMul"] product = MatMul(x, w)
    ["/head/Softmax"] y = Softmax <axis = 1> (product)
}""")
BLOCKS = parse("(float[batch, n] x) => (y) <int64[2] s = {-1, 8}> { y = Reshape(x, s) }")


def test_costs_are_formulas_that_dim_evaluates(cli, save):
    rows = [line.split() for line in cli("show", save(DENSE)).stdout.splitlines()]
    assert ["dense", "6", "12*batch", "20*batch"] in rows and ["peak", "bytes", "32*batch"] in rows
    text = cli("show", "model.onnx", "--dim", "batch=1000").stdout
    assert "parameters   6 (24 B)\nFLOPs        27,000 (27 kFLOP)\npeak bytes   32,000 (32 kB)\n" in text


@pytest.mark.parametrize(("budget", "size"), [("56", 1), ("87B", 1), ("88", 2), ("1KiB", 31), ("8GB", 249_999_999)])
def test_fit_gives_the_largest_size_within_the_budget(cli, save, budget, size):
    result = cli("show", save(DENSE), "--fit", "batch", "--memory", budget)
    assert (result.returncode, result.stdout.splitlines()[0]) == (0, f"batch = {size}")


def test_fit_keeps_to_the_requirements(cli, save, corpus_folder):
    # 8 bytes for each element allow 125, which is no multiple of 8.
    assert cli("show", save(BLOCKS), "--dim", "batch=1", "--fit", "n", "--memory", "1kB").stdout.startswith("n = 120\n")
    assert cli("show", "model.onnx", "--dim", "batch=1", "--fit", "n").stdout == "n has no limit\n"
    bert = cli("show", corpus_folder / "bert_base.onnx", "--fit", "seq")
    assert bert.stdout == "seq = 512\n513 would break seq <= 512\n"


@pytest.mark.parametrize(
    ("model", "options", "status", "cause"),
    [
        (DENSE, "--fit batch --memory 55", 1, "nothing fits in 55 B: batch = 1 needs 56 B"),
        (DENSE, "--fit rows --memory 1GB", 2, "they have: batch"),
        (DENSE, "--fit batch --memory lots", 2, "8GB"),
        (DENSE, "--fit batch --dim batch=2", 2, "--dim fixes batch"),
        (DENSE, "--memory 1GB", 2, "--fit"),
        (DENSE, "--html -o absent/report.html", 2, "absent/report.html"),
        (BLOCKS, "--fit n --memory 1GB", 2, "--dim batch=SIZE"),
        (parse("(float[n] x) => (y) { y = NonZero(x) }"), "--fit n --memory 1GB", 2, "memory is unknown"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_refusals_name_their_cause(cli, save, model, options, status, cause):
    result = cli("show", save(model), *options.split())
    assert (result.returncode, result.stdout) == (status, "") and cause in result.stderr


def test_units_of_memory():
    assert list(map(parse_bytes, ["8GB", "1.5 GiB", "2m", "-1", "1e9"])) == [
        8 * 10**9,
        3 * 2**29,
        2 * 10**6,
        None,
        None,
    ]


def test_names_stay_text_in_the_terminal_and_in_the_page(cli, save):
    model = parse("(float[n] x) => (y) { a = Relu(x) y = Relu(a) }")
    model.graph.node[0].name = "\x1b[2J\nok: <b>/</script><b>"
    text, page = (cli("show", save(model), option).stdout for option in ("--nodes", "--html"))
    assert "\\x1b[2J\\nok: <b>" in text and "\x1b" not in text
    assert "<b>" not in page and page.count("</script>") == 3


def test_the_page_of_a_faulty_model_is_written_and_refers_to_nothing(cli, save, tmp_path):
    result = cli("show", save(BLOCKS), "--dim", "batch=1", "--dim", "n=3", "--html", "-o", "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert (result.returncode, result.stdout) == (1, "") and "failed:" in result.stderr and "failed:" in page
    assert re.findall(r"\b(?:src|href)=[\"']|@import", page) == []


def test_a_report_is_a_page_in_a_notebook_and_still_plain_data(monkeypatch):
    monkeypatch.delitem(sys.modules, "IPython", raising=False)
    plain = primir.check(DENSE)
    assert plain._repr_html_() == f"<pre>{html.escape(str(plain))}</pre>"
    monkeypatch.setitem(sys.modules, "IPython", sys)
    report = pickle.loads(pickle.dumps(primir.check(DENSE)))
    assert report == plain
    assert report._repr_html_().startswith("<iframe ") and "/head/Softmax" in report._repr_html_()
