"""Each domain has its own version and its own operators."""

import onnx.parser
import pytest

import primir


def check(body, imports='"" : 18, "com.microsoft" : 1'):
    text = f"<ir_version: 8, opset_import: [{imports}]> main (float[n,4] x) => (y) {{ {body} }}"
    return primir.check(onnx.parser.parse_model(text), raise_on_error=False)


def warnings(report):
    assert report.ok
    return [diagnostic.message for diagnostic in report.diagnostics]


def test_an_op_type_means_one_thing_in_each_domain():
    report = check("a = com.microsoft.Gelu(x) b = other.Gelu(x) y = Gelu(x)")
    assert [message.partition(":")[0] for message in warnings(report)] == ["other.Gelu 'b'", "Gelu at opset 18 'y'"]


@pytest.mark.parametrize("imports", ['"" : 18, "com.microsoft" : 1', '"com.microsoft" : 1', '"" : 18'])
def test_a_domain_needs_no_import_of_another_or_of_itself(imports):
    report = check("y = com.microsoft.Gelu(x)", imports)
    assert not report.diagnostics
    assert report.outputs[0].shape == ("n", 4)


def test_a_newer_version_of_a_domain_is_a_warning():
    report = check("y = com.microsoft.Gelu(x)", '"" : 18, "com.microsoft" : 2, "other" : 7')
    assert warnings(report) == ["the model uses opset 2 of com.microsoft, and is checked by the rules of opset 1"]
    assert report.outputs[0].shape == ("n", 4)


def test_a_newer_version_is_neither_run_nor_converted(tmp_path):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 99]> main (float[n] x) => (y) { y = Relu(x) }')
    onnx.save(model, path := tmp_path / "new.onnx")
    for use in (
        lambda: primir.compile(model),
        lambda: primir.export(model, file_name=tmp_path / "new.mindir"),
        lambda: primir.export(model, file_name=tmp_path / "old.onnx", opset=18),
        lambda: primir.nn.GraphCell(primir.load(path))(primir.ops.ones(2)),
    ):
        with pytest.raises(primir.ShapeError, match="uses opset 99"):
            use()


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ("y = com.microsoft.Gelu<halve = 1>(x)", "with the attribute halve"),
        ("y = com.microsoft.Gelu(x, x)", "with 2 inputs"),
        ("y, z = com.microsoft.Gelu(x)", "with 2 outputs"),
    ],
)
def test_what_a_later_runtime_may_have_added_is_unknown_but_no_fault(body, detail):
    report = check(body)
    assert warnings(report)[0].startswith(f"com.microsoft.Gelu {detail} 'y': there is no rule")
    assert report.outputs[0].shape is None


def test_a_domain_that_is_called_like_one_of_ours_is_foreign():
    report = check("y = onnx.Gelu(x)")
    assert warnings(report)[0].startswith("onnx.Gelu 'y': there is no rule")
