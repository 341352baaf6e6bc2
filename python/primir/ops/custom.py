"""Ops that are defined in Python."""

import functools
import inspect
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from primir._base.arrays import readable
from primir._base.dtype import Type, pytype_to_dtype
from primir._base.errors import DTypeError, ShapeError, UsageError
from primir._tensors.apply import apply_many, as_tensor
from primir._tensors.own_gradient import with_own_gradient
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.size import Symbolic
from primir._tracing.trace import current

__all__ = ["CustomOp", "TensorType", "custom_op"]


class TensorType(NamedTuple):
    """What a custom op's rule gets and gives. Its sizes may be symbolic, as those of `Tensor.shape` may."""

    dtype: Type
    shape: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)


class _Application:
    """One use of an op's kernel. Its operands begin with the shapes that the rule gave for the results."""

    def __init__(self, op: "CustomOp", dtypes: list[Type], attrs: Mapping[str, object]) -> None:
        self.op, self.dtypes, self.attrs = op, dtypes, attrs
        _applications[id(self)] = self

    def __call__(self, operands: list[NDArray[Any]]) -> list[NDArray[Any]]:
        assert self.op._kernel is not None
        count = len(self.dtypes)
        given = self.op._kernel(*operands[count:], **self.attrs)
        results = [readable("result", result) for result in (given if isinstance(given, tuple | list) else [given])]
        if len(results) != count:
            raise ShapeError(f"the kernel gives {len(results)} results, but the rule {count}")
        for result, dtype, shape in zip(results, self.dtypes, operands, strict=False):
            if result.dtype != dtype.numpy_dtype or not np.array_equal(result.shape, shape):
                raise (ShapeError if result.dtype == dtype.numpy_dtype else DTypeError)(
                    f"the kernel gives {result.dtype}{list(result.shape)}, but the rule {dtype.name}{shape.tolist()}"
                )
        return results


_applications: weakref.WeakValueDictionary[int, _Application] = weakref.WeakValueDictionary()


def _kernel_for(key: int) -> _Application:
    """The runtime calls this when it compiles a node."""
    op = _applications[key].op
    if op._kernel is None:
        raise DTypeError(f"the op {op.name} can be checked but not run\ngive it a kernel, with @{op.name}.kernel")
    return _applications[key]


class CustomOp:
    """An op that `custom_op` has declared. Call it with tensors, and with keywords for its attributes."""

    def __init__(self, rule: Callable[..., Any], dtypes: Mapping[str, Type | Collection[Type]]) -> None:
        functools.update_wrapper(self, rule)
        self.name = self._written_name = rule.__name__
        self._rule, self._signature = rule, inspect.signature(rule)
        self._dtypes = {name: [x] if isinstance(x, Type) else list(x) for name, x in dtypes.items()}
        self._kernel: Callable[..., Any] | None = None
        self._gradient: Callable[..., Any] | None = None
        if unknown := dtypes.keys() - self._signature.parameters.keys():
            raise UsageError(f"{self.name} has no operand called {min(unknown)}")

    def kernel(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Decorates the function that computes the results, from NumPy arrays and the attributes."""
        self._kernel = function
        return function

    def gradient(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Decorates the function that gives a gradient for each operand, with ops, as a cell's `bprop` does.

        It takes the operands, the result, the result's gradient and the attributes.
        """
        self._gradient = function
        return function

    def __call__(self, *args: object, **kwargs: object) -> Any:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        operands = [as_tensor(operand) for operand in bound.args]
        self._check(bound)
        if (gradient := self._gradient) is None:
            return self._applied(operands, bound)

        def pull(out: Any, dout: Any) -> Sequence[Any]:
            given = prepared(gradient)(*operands, out, dout, **bound.kwargs)
            return given if isinstance(given, tuple | list) else (given,)

        return with_own_gradient(lambda: self._applied(operands, bound), operands, pull)

    def _applied(self, operands: list[Tensor], bound: inspect.BoundArguments) -> Any:
        given = prepared(self._rule)(*(TensorType(x.dtype, x.shape) for x in operands), **bound.kwargs)
        types: Sequence[Any] = given if type(given) in (tuple, list) else [given]
        if not types or not all(isinstance(result, TensorType) for result in types):
            raise DTypeError(f"the rule must give a TensorType or a tuple of them, but gives {given!r}")

        application = _Application(self, [pytype_to_dtype(result.dtype) for result in types], bound.kwargs)
        if current.trace is not None:
            current.trace.kernels.append(application)
        results = apply_many(
            "python.Custom",
            *(tuple(result.shape) for result in types),
            *operands,
            dtypes=[dtype.name for dtype in application.dtypes],
            kernel=id(application),
            result_count=len(types),
        )
        return tuple(results) if types is given else results[0]

    def _check(self, bound: inspect.BoundArguments) -> None:
        for name, allowed in self._dtypes.items():
            variadic = self._signature.parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
            for operand in map(as_tensor, bound.arguments[name] if variadic else [bound.arguments[name]]):
                if operand.dtype not in allowed:
                    choices = " or ".join(dtype.name for dtype in allowed)
                    raise DTypeError(f"{name} must be {choices}, but is {operand.dtype.name}")
        for name, value in bound.kwargs.items():
            if any(isinstance(leaf, Symbolic | Tensor) for leaf in trees.leaves(value)):
                raise DTypeError(
                    f"the attribute {name} must be a constant\nmake it an operand, before the * of the rule"
                )


def custom_op(rule: Callable[..., Any] | None = None, /, **dtypes: Type | Collection[Type]) -> Any:
    """Declares an op by its rule, which maps a `TensorType` for each operand to one for each result.

    The rule's positional parameters are the operands, and its keyword-only ones the attributes. An `assert` on sizes
    in it becomes a requirement of the model.

    Args:
        dtypes: For any operand, the dtypes that it may have.
    """
    return CustomOp(rule, dtypes) if rule is not None else functools.partial(CustomOp, dtypes=dtypes)
