"""What `import mindspore` gives for the names that primir lacks. The expected answers are MindSpore 2.10's."""

import copy
import importlib
from typing import Optional

import pytest

import primir
from primir import Tensor, nn, ops
from primir.compat import _record


@pytest.fixture
def ms():
    primir.compat.install()
    yield importlib.import_module("mindspore")
    primir.compat.uninstall()


@pytest.mark.parametrize("name", ["ops.no.such.module", "unheard", "compat", "nn.layer.attention", "ops._names"])
def test_a_module_that_mindspore_lacks_is_missing(ms, name):
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(f"mindspore.{name}")


@pytest.mark.parametrize(
    "name",
    [
        "nn.QuickGELU",
        "mint.unheard",
        "dataset.vision.Unheard",
        "check",
        "require",
        "nn.layer.conv.Dense",
        "nn.cell.locate",
    ],
)
def test_a_name_that_mindspore_lacks_is_missing(ms, name):
    module, _, last = f"mindspore.{name}".rpartition(".")
    assert not hasattr(importlib.import_module(module), last)
    with pytest.raises(ImportError):
        exec(f"from {module} import {last}")


def test_a_misspelt_name_gets_a_hint(ms):
    with pytest.raises(AttributeError, match="did you mean Conv2d"):
        ms.nn.Conv2D(3, 4, 3)


def star(module):
    scope = {}
    exec(f"from {module} import *", scope)
    return scope.keys() - {"__builtins__"}


def test_a_star_import_gives_mindspores_names(ms):
    assert {"Dense", "DistributedGradReducer"} <= star("mindspore.nn")
    assert not {"math", "conv"} & star("mindspore.nn")
    assert {"Tensor", "float32", "COOTensor"} <= star("mindspore")
    assert not {"bool", "int", "float"} & (star("mindspore") | star("mindspore.common.dtype"))


def test_every_recorded_name_can_be_imported(ms):
    for path in _record.modules():
        if "._" not in path:
            module = importlib.import_module(path)
            assert all(hasattr(module, name) for name in _record.names_in(path) or ()), path


def test_one_object_has_all_its_names(ms):
    from mindspore.common.sparse_tensor import COOTensor
    from mindspore.nn.layer.conv import Tensor as Reexported
    from mindspore.nn.layer.conv import math
    from mindspore.train.serialization import load_checkpoint

    assert COOTensor is ms.COOTensor
    assert (Reexported, load_checkpoint, math.sqrt(4)) == (Tensor, primir.load_checkpoint, 2)


def test_the_same_name_for_another_object_is_not_served(ms):
    assert ms.ops.Dense is ops.Dense and ms.mint.nn.Dropout is not nn.Dropout
    with pytest.raises(primir.UnsupportedError, match=r"no mindspore\.ops\.cond"):
        ms.ops.cond(ops.eye(2))


def test_a_module_does_not_hide_the_function_of_its_name(ms):
    importlib.import_module("mindspore.common.tensor")
    assert ms.common.tensor([1, 2]).tolist() == [1, 2]


def test_dtypes_and_constants(ms):
    from mindspore import version

    assert version.__version__ == ms.__version__ == "2.10.0"
    assert (Tensor([True]).dtype, Tensor([1], ms.int).dtype, Tensor([1.0]).dtype) == (ms.bool, ms.int32, ms.float)
    assert ms.dtype.bool is ms.bool_ and ms.common.float is ms.float32
    assert ms.float_ not in ms.dtype.float_type and ms.int_ not in ms.dtype.int_type
    assert ("sum", ms.get_auto_parallel_context("parallel_mode")) == (ms.ops.ReduceOp.SUM, ms.ParallelMode.STAND_ALONE)
    assert ms.is_tensor(ms.Parameter(Tensor(1))) and tuple(ms.get_current_device()) == ("CPU", 0)


def test_isinstance_follows_mindspores_hierarchy(ms):
    from mindspore.nn.layer.pooling import _PoolNd
    from mindspore.nn.layer.rnns import _RNNBase

    class Reducer(ms.nn.DistributedGradReducer):
        pass

    assert isinstance(nn.LSTM(2, 2), _RNNBase) and not isinstance(nn.LSTMCell(2, 2), _RNNBase)
    assert isinstance(nn.MaxPool2d(), _PoolNd) and not isinstance(nn.AdaptiveAvgPool2d(1), _PoolNd)
    assert isinstance(Reducer([]), ms.nn.DistributedGradReducer) and isinstance(Reducer([]), nn.Cell)
    assert not isinstance(Tensor(1), ms.COOTensor | ms.CSRTensor)


@pytest.mark.parametrize(
    "use",
    [
        "x.dtype == ms.qint4x2",
        "ms.qint4x2 != x.dtype",
        "x.dtype in (ms.int8, ms.qint4x2)",
        "isinstance(x.dtype, ms.dtype.Float)",
        "isinstance(ms.qint4x2, ms.COOTensor)",
        "isinstance(x, ms.number)",
        "bool(ms.COOTensor().has_values)",
        "bool(ms.COOTensor())",
        "ms.COOTensor() == 1",
        "len(ms.COOTensor().shape)",
        "1 in ms.COOTensor().shape",
        "ms.COOTensor().shape[0]",
        "ms.dataset.vision.Inter.BILINEAR == 2",
        "ms.communication.get_rank()",
        "ms.jacfwd(lambda a: a)(2.0)",
        "ms.set_auto_parallel_context(device_num=8)",
    ],
)
def test_what_could_change_a_result_raises(ms, use):
    with pytest.raises(primir.UnsupportedError):
        eval(use, {"ms": ms, "x": Tensor(1.0)})


def test_a_stand_in_can_be_named_and_set_up(ms):
    from mindspore.dataset.vision import Inter
    from mindspore.parallel._transformer.layers import _args_type_validator_check, _valid_type_checks

    class Rows(ms.dataset.MindDataset):
        @_args_type_validator_check(
            path=_valid_type_checks([str], "Rows"),
        )
        def __init__(self, path: Optional[ms.number] = None, like: ms.COOTensor | None = None):  # noqa: UP045
            super().__init__(shuffle=True)
            self.path = path

    assert Rows("log").path == "log"
    assert {Inter.BILINEAR: 1}[Inter.BILINEAR] == 1
    assert len(nn.SequentialCell(ms.nn.DenseThor(3, 4), nn.ReLU())) == 2


def test_a_cell_may_hold_stand_ins_that_it_does_not_use(ms):
    class Net(nn.Cell):
        def __init__(self):
            super().__init__()
            self.reduce, self.kinds = ms.ops.AllReduce(), [ms.qint4x2, ms.COOTensor, ms.jacrev]

        def construct(self, x):
            return x if x.sum() > 0 else -x

    compiled = primir.jit(copy.deepcopy(Net()))
    assert [compiled(Tensor([value])).item() for value in (-2.0, 3.0)] == [2, 3]


def test_what_a_missing_decorator_would_make_is_missing(ms):
    @ms.ops.custom_info_register({})
    def double(x):
        return 2 * x

    @ms.ops.custom_info_register({})
    class Net(nn.Cell):
        def construct(self, x):
            return x

    for function in (double, Net()):
        with pytest.raises(primir.UnsupportedError, match=r"mindspore\.ops\.custom_info_register"):
            function(2)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("ms.ops.flash_attention_score(x)", "mindspore.ops.flash_attention_score"),
        ("ms.ops.AllReduce()(x)", "mindspore.ops.AllReduce"),
        ("ms.nn.DenseThor(3, 4)(x)", "mindspore.nn.DenseThor"),
        ("ms.COOTensor(x).to_dense()", "mindspore.COOTensor.to_dense"),
        ("[row for row in ms.dataset.MindDataset('folder')]", "mindspore.dataset.MindDataset"),
        ("ms.jacrev(lambda y: y)(x)", "mindspore.jacrev"),
    ],
)
def test_computing_with_a_stand_in_names_it(ms, code, name):
    def model(x):
        return eval(code, {"ms": ms, "x": x})

    with pytest.raises(primir.UnsupportedError, match=name):
        primir.check(model, "f32[1,3,8,8]")


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("ops.bincount", "other ops"),
        ("nn.FractionalMaxPool3d", "a class of your own"),
        ("nn.LARS", "a class of your own"),
        ("dataset.MnistDataset", "GeneratorDataset"),
        ("communication.init", "one device"),
        ("ops.AllReduce", "one device"),
        ("train.SummaryCollector", "Callback"),
        ("Profiler", "leave it out"),
    ],
)
def test_the_hint_fits_the_kind_of_name(ms, name, hint):
    with pytest.raises(primir.UnsupportedError, match=f"primir has no .*\n.*{hint}"):
        len(eval(f"ms.{name}"))
