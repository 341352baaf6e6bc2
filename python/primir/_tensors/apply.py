"""Applies one of the C++ ops: at once to real tensors, or as a node while a model is traced.

Every function, primitive and layer of the Python API is written with these.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from primir._base import dtype as dtypes
from primir._base.dtype import Type
from primir._base.errors import DTypeError, Error
from primir._native import Node
from primir._tensors.discrete import is_discrete
from primir._tensors.frontend import locate
from primir._tensors.modes import modes
from primir._tensors.moves import MOVES, array_views, node_view
from primir._tensors.precision import precision
from primir._tensors.tensor import Tensor
from primir._tensors.twins import followed_cast
from primir._tracing.size import Size, Symbolic, list_of
from primir._tracing.trace import Trace, current
from primir._tracing.value import as_integer

_KIND_RANKS = {"bool": 0, "int": 1, "uint": 1, "float": 2, "complex": 3}


def _operand(trace: Trace | None, value: object) -> object:
    if isinstance(value, Tensor):
        return value._values() if trace is None else value._node_in(trace)
    if value is None:
        return None
    if isinstance(value, Type):
        return value.name
    if not isinstance(value, tuple | list):
        integer = as_integer(value)
        return integer._as_scalar() if isinstance(integer, Size) else integer
    if all(type(item) is int for item in value):
        return tuple(value)
    integers = tuple(map(as_integer, value))
    return list_of(trace, integers) if trace and any(isinstance(x, Size) for x in integers) else integers


def _in_float_type(tensor: Tensor) -> Tensor:
    """Under `Cell.to_float`, parameters are converted where they are used."""
    dtype = precision.float_type
    if dtype is None or type(tensor) is Tensor or not tensor.dtype.is_floating_point or tensor.dtype is dtype:
        return tensor
    return apply("Cast", Tensor(tensor), dtype)


def apply_many(op: Any, /, *operands: object, **attrs: object) -> list[Tensor]:
    """All the results of an op. `result_count` asks for optional or variadic ones.

    Args:
        operands: Tensors, dtypes, None for one that is left out, and sizes or sequences of sizes, which become int64
            tensors of rank 0 or 1.
        attrs: As the op declares them. None keeps the default, and a tensor attribute is a NumPy array.
    """
    if precision.float_type is not None:
        operands = tuple(_in_float_type(x) if isinstance(x, Tensor) else x for x in operands)
    trace = current.trace
    given = [_operand(trace, operand) for operand in operands]
    if trace is not None:
        return _traced(trace, op, operands, given, attrs)
    results = _evaluated(op, operands[0] if operands else None, given, attrs)
    if modes.tape is not None and not modes.stops_gradients and op != "StopGradient":
        sources = [x._slot() if isinstance(x, Tensor) else None for x in operands]
        if any(sources):
            modes.tape.record(op, attrs, operands, given, sources, results)
    return results


def _evaluated(op: Any, first: object, given: list[Any], attrs: dict[str, Any]) -> list[Tensor]:
    may_be_view = modes.makes_views and op in MOVES
    if may_be_view and isinstance(first, Tensor) and (arrays := array_views(op, given[0], given[1:], attrs)):
        return [view_of(first, array, is_detached=op == "StopGradient") for array in arrays]

    from primir._runtime import evaluate  # It loads the tuned kernels, which checking does without.

    try:
        return [Tensor._of_array(array) for array in evaluate(op, given, attrs)]
    except Error as error:
        error.args = (str(error).removeprefix(f"{op}: "),)
        locate(error)
        raise


def view_of(whole: Tensor, array: NDArray[Any], is_detached: bool = False) -> Tensor:
    """A tensor of an array that NumPy has made from that of `whole`, as a view or as a copy."""
    part = Tensor._of_array(array)
    if np.may_share_memory(array, whole._values()):
        part._lie_in(whole, is_detached or modes.stops_gradients)
    return part


def _traced(trace: Trace, op: str, operands: Sequence[Any], given: list[Any], attrs: dict[str, Any]) -> list[Tensor]:
    place = trace.place(op)
    nodes = trace.apply_at(place, op, given, attrs)
    if modes.stops_gradients and trace.gradient_depth:
        nodes = [trace.apply("StopGradient", [node]) for node in nodes]
    if modes.twins is not None:
        if op == "Cast" and isinstance(given[0], Node):
            nodes = [followed_cast(given[0], nodes[0], truncates=False)]
        elif is_discrete(nodes[0].dtype):
            modes.twins.note("StopGradient" if modes.stops_gradients else op, given, attrs, nodes)
    results = [Tensor._of_node(trace.scope, node) for node in nodes]
    if modes.makes_views and op in MOVES and isinstance(operands[0], Tensor) and nodes[0].shape is not None:
        for i, result in enumerate(results):

            def read(whole: Node, i: int = i) -> Node:
                return trace.apply_at(place, op, [whole, *given[1:]], attrs)[i]

            result._take_from(node_view(trace, op, operands[0], result, read, (operands[1:], attrs, i)))
    return results


def apply(op: str, /, *operands: object, **attrs: object) -> Tensor:
    """The first result of an op. See `apply_many`."""
    return apply_many(op, *operands, **attrs)[0]


def as_tensor(value: object, dtype: Type | None = None) -> Tensor:
    """A tensor as it is or converted to `dtype`, or else a tensor of a number, a size, an array or a list."""
    if not isinstance(value, Tensor):
        if value is None or not isinstance(
            value, Symbolic | int | float | complex | np.generic | np.ndarray | list | tuple
        ):
            raise DTypeError(f"a Tensor is needed, not {type(value).__name__}")
        return Tensor(value, dtype)
    return value if dtype is None or value.dtype is dtype else apply("Cast", value, dtype)


def truncated(x: Tensor, dtype: Type) -> Tensor:
    """`as_tensor` for a cast that the program writes. It passes a gradient even if it gives integers or bools."""
    result = as_tensor(x, dtype)
    return tied(result, x) if is_discrete(dtype.name) and x.dtype.is_floating_point else result


def tied(discrete: Tensor, real: Tensor) -> Tensor:
    """The integers or bools of a tensor that nothing else refers to, whose gradient goes to floats of their shape."""
    if (trace := current.trace) is None:
        discrete._follow(real, truncates=True)
    elif modes.twins is not None:
        return Tensor._of_node(trace.scope, followed_cast(real._node_in(trace), discrete._node_in(trace), True))
    return discrete


def _weak_type(value: object) -> Type | None:
    if isinstance(value, Tensor):
        return None
    if isinstance(value, bool | np.bool_):
        return dtypes.bool_
    if isinstance(value, int | np.integer):
        return dtypes.int64
    return dtypes.float32 if isinstance(value, float | np.floating) else None


def promote(*values: object) -> list[Tensor]:
    """Tensors of one dtype, by MindSpore's rules. A Python number counts only if it is of a higher kind."""
    weak = [_weak_type(value) for value in values]
    operands = [value if kind else _in_float_type(as_tensor(value)) for value, kind in zip(values, weak, strict=True)]
    strong = [operand.dtype for operand in operands if isinstance(operand, Tensor)]
    dtype = dtypes.common_type(strong) if strong else dtypes.bool_
    if precision.float_type in strong and dtype.is_floating_point:
        dtype = precision.float_type  # Under `Cell.to_float`, a wider constant does not widen the computation.
    for kind in filter(None, weak):
        if _KIND_RANKS[kind.kind] > _KIND_RANKS[dtype.kind]:
            dtype = kind
    return [as_tensor(operand, dtype) for operand in operands]


def as_product(result: Tensor, a: object, b: object) -> Tensor:
    """A product or a quotient in its dtype: a tensor of rank 0 does not widen a larger one of its kind."""
    if not (isinstance(a, Tensor) and isinstance(b, Tensor)) or a.dtype is b.dtype:
        return result
    is_alike = len({_KIND_RANKS[x.dtype.kind] for x in (a, b, result)}) == 1
    if not is_alike or (a._sizes() == ()) == (b._sizes() == ()):
        return result
    return as_tensor(result, _in_float_type(b if a._sizes() == () else a).dtype)
