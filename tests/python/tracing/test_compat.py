import importlib
import subprocess
import sys

import pytest

import primir


@pytest.fixture
def ms():
    primir.compat.install()
    yield importlib.import_module("mindspore")
    primir.compat.uninstall()


def test_nothing_is_called_mindspore_until_asked(tmp_path):
    code = "import primir.nn, primir.compat, importlib.util; assert importlib.util.find_spec('mindspore') is None"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_the_usual_imports_give_our_objects(ms):
    import mindspore.common.dtype as mstype
    import mindspore.common.initializer as init
    import mindspore.numpy as mnp
    import mindspore.ops.operations as primitives
    from mindspore.common.parameter import Parameter
    from mindspore.nn.cell import Cell
    from mindspore.nn.layer.activation import ReLU
    from mindspore.ops import functional
    from mindspore.ops.function.array_func import concat
    from mindspore.ops.primitive import constexpr

    from mindspore import Tensor, context, dtype, nn

    assert (Tensor, Parameter, Cell, ReLU) == (primir.Tensor, primir.Parameter, nn.Cell, primir.nn.ReLU)
    assert mstype.float32 is dtype.float32 is ms.float32 is primir.float32
    assert (primitives.Add, functional.cast, concat) == (primir.ops.Add, primir.ops.cast, primir.ops.concat)
    assert (init.initializer, mnp.arange) == (primir.common.initializer.initializer, primir.numpy.arange)
    assert (context.GRAPH_MODE, constexpr) == (0, primir.ops.constexpr)


def test_it_does_not_replace_a_mindspore_that_is_imported(monkeypatch):
    monkeypatch.setitem(sys.modules, "mindspore", sys)
    with pytest.raises(primir.UsageError, match="imported already"):
        primir.compat.install()


def test_logging_and_hints_for_the_compiler_work(ms, caplog):
    from mindspore.log import error

    from mindspore import log as logger

    logger.warning("%d layers", 3)
    error("none")
    assert caplog.messages == ["3 layers", "none"]
    assert ms.context.get_auto_parallel_context("device_num") == 1
    ms.set_device("CPU")
    assert ms.lazy_inline(policy=None)(abs)(ms.mutable(ms.tensor([-1]))).tolist() == [1]
    with pytest.raises(primir.UsageError, match="CPU alone"):
        ms.set_device("Ascend")
