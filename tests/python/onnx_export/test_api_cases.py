"""Each case of the Python API, exported once with symbolic sizes, in ONNX Runtime against MindSpore's values."""

import re

import pytest

import primir
from tests.python.api.cases import flat
from tests.python.api.test_cases import assert_results, each_case, records
from tests.python.onnx_export.exporting import checked_export, conditions
from tests.python.ops.oracles import runtime_session

ASSIGNS = r"BatchNorm.*(set_train\(\)|use_batch_statistics=True)|ms\.Parameter.*([aA]ssign|[nN]orm\(.*True)"
ASSIGNS += r"|nn\.(SGD|Momentum|Adam)|ms\.Parameter.*(index|scatter)_add"


def with_tensors_only(function):
    """A plain number in a result is no output of the graph."""

    def leaves(result):
        if isinstance(result, tuple | list):
            return [leaf for item in result for leaf in leaves(item)]
        return [] if result is None else [result if isinstance(result, primir.Tensor) else primir.Tensor(result)]

    return lambda *inputs: leaves(function(*inputs))


@pytest.mark.parametrize("opset", [17, 21])
@each_case
def test_exported(family, case, opset, tmp_path):
    function = with_tensors_only(case.build(primir)[0])
    if re.search(ASSIGNS, case.id) and "use_batch_statistics=False" not in case.id:
        with pytest.raises(primir.ShapeError, match="cannot change its weights"):
            checked_export(function, tmp_path / "model.onnx", *case.specs, opset=opset)
        return
    if opset < 18 and re.search("unsorted_segment_(max|min)", case.id):
        with pytest.raises(primir.ShapeError, match="needs opset 18"):
            checked_export(function, tmp_path / "model.onnx", *case.specs, opset=opset)
        return
    written = checked_export(function, tmp_path / "model.onnx", *case.specs, opset=opset)
    before, after = conditions(primir.check(function, *case.specs)), conditions(primir.check(written))
    # A dilated convolution gets its padding spelt out, and then needs an image that is not empty.
    is_dilated = any(a.name == "dilations" and max(a.ints) > 1 for node in written.graph.node for a in node.attribute)
    if family == "training":  # So does the gradient of any window.
        assert set(before) <= set(after) <= {*before, "h >= 1", "w >= 1"}
    else:
        assert after == before or (is_dilated and after == sorted([*before, "h >= 1", "w >= 1"]))
    session = runtime_session(written)
    for sizes, expected in zip(case.bindings, records(family)[case.id]["runs"], strict=True):
        feed = {value.name: x for value, x in zip(session.get_inputs(), case.arrays(sizes).values(), strict=True)}
        assert_results(case, flat(session.run(None, feed)), expected)
