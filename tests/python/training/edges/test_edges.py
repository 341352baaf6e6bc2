import functools
import inspect
import re

import numpy as np
import pytest

import primir
import primir.numpy
from tests.python.training.edges import load
from tests.python.training.edges.cases import CASES
from tests.python.training.edges.oracles import IN_PYTORCH

WITHOUT_CASES = {
    "Its results are bools, indices or counts": """
        ops.all ops.any ops.argmax ops.argmin ops.argsort ops.argwhere ops.bitwise_and ops.bitwise_left_shift
        ops.bitwise_not ops.bitwise_or ops.bitwise_right_shift ops.bitwise_xor ops.count_nonzero ops.equal ops.greater
        ops.greater_equal ops.invert ops.isclose ops.isfinite ops.isinf ops.isnan ops.less ops.less_equal
        ops.logical_and ops.logical_not ops.logical_or ops.logical_xor ops.nonzero ops.not_equal ops.sequence_mask
        ops.bucketize ops.searchsorted
        mnp.argmax mnp.argmin mnp.equal mnp.greater mnp.greater_equal mnp.isfinite mnp.isinf mnp.isnan mnp.less
        mnp.less_equal mnp.logical_and mnp.logical_not mnp.logical_or mnp.logical_xor mnp.not_equal""",
    "It makes a tensor from numbers or from a shape": """
        ops.arange ops.eye ops.fill ops.full ops.full_like ops.linspace ops.one_hot ops.ones ops.ones_like ops.range
        ops.scalar_to_tensor ops.tuple_to_array ops.zeros ops.zeros_like mnp.arange mnp.eye mnp.full mnp.full_like
        mnp.identity mnp.linspace mnp.ones mnp.ones_like mnp.tri mnp.zeros mnp.zeros_like ops.logspace""",
    "It is random, so no record can be repeated": """
        ops.bernoulli ops.dropout ops.dropout1d ops.dropout2d ops.dropout3d ops.normal ops.rand ops.rand_like
        ops.randint ops.randn ops.randn_like ops.standard_normal ops.uniform ops.gumbel_softmax""",
    "It updates a parameter": """
        ops.assign ops.assign_add ops.assign_sub ops.index_add ops.scatter_add ops.scatter_nd_update
        ops.scatter_update""",
    "It works on types, tuples or functions": """
        ops.cond ops.constexpr ops.custom_op ops.dtype ops.dyn_shape ops.get_grad ops.grad ops.is_floating_point
        ops.is_tensor ops.make_range ops.make_tuple ops.numel ops.partial ops.prim_attr_register ops.rank ops.shape
        ops.shape_mul ops.size ops.tuple_len ops.value_and_grad ops.vjp ops.vmap ops.while_loop ops.print_""",
    "Its gradient is refused": "ops.unsorted_segment_prod",
    "It is only a base": "nn.LossBase",
}
MODULES = {"ops": primir.ops, "mnp": primir.numpy, "nn": primir.nn}

records = functools.cache(load)


def as_graph(function):
    return primir.jit(function, capture_mode="bytecode")  # The records are of eager mode.


@pytest.mark.parametrize("way", [lambda function: function, as_graph], ids=["eager", "graph"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_value_and_gradients(case, way):
    for result, (shape, values) in zip(case.results(primir, way), records(case.oracle)[case.id], strict=True):
        assert list(result.shape) == shape
        np.testing.assert_allclose(result.ravel(), values, rtol=1e-4, atol=case.floor)


def named_in(text):
    """A function counts under all of its names."""
    return {getattr(MODULES[module], name, None) for module, name in re.findall(r"\b(ops|mnp|nn)\.(\w+)", text)}


def is_loss(member):
    return inspect.isclass(member) and issubclass(member, primir.nn.LossBase)


def test_every_function_and_loss_has_a_case_or_a_reason():
    covered = named_in(" ".join([*(case.code for case in CASES), *WITHOUT_CASES.values()]))
    missing = [
        f"{prefix}.{name}"
        for prefix, module in MODULES.items()
        for name, member in inspect.getmembers(module, is_loss if prefix == "nn" else inspect.isfunction)
        if not name.startswith("_") and member not in covered
    ]
    assert not missing, "add each to cases.py and record it, or give its reason in WITHOUT_CASES"


def test_pytorch_judges_only_cases_that_exist():
    assert IN_PYTORCH.keys() <= {case.code for case in CASES}
