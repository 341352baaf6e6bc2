"""The calls that give a tensor another shape or other memory, while it stays the same object."""

from collections.abc import Callable
from typing import Any

from primir._base.errors import TraceError
from primir._tensors.tensor import Tensor
from primir._torch.stand_in import StandIn
from primir._torchlike import shapes
from primir._torchlike.operands import assign, converted, same_shape
from primir._tracing.size import proves
from primir._tracing.trace import current
from primir._tracing.weight import Weight


def rebound(old: Tensor, new: Tensor) -> Tensor:
    """The user's tensor for `old` stands for `new` from now on."""
    trace, holder = current.trace, vars(old).get("_users")
    assert trace is not None
    if type(holder) is not StandIn or trace.aliases.is_joined(old) or holder._scope is not trace.scope:
        raise TraceError(
            "only a tensor that is computed in the same branch or loop can change its shape or memory in place\n"
            "assign the new tensor to a variable"
        )
    if old.dtype is not new.dtype:
        raise TraceError("a tensor cannot change its dtype in place\nassign the new tensor to a variable")
    holder._value = new
    vars(new)["_users"] = vars(old).pop("_users")
    return new


def reshaping(view: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return lambda x, *args, **kwargs: rebound(x, view(x, *args, **kwargs))


def set_data(x: Tensor, data: Tensor) -> None:
    if data is x:  # As after a `Module.to` that changes nothing.
        return
    if not (isinstance(x, Weight) and x.dtype is data.dtype and same_shape(x.shape, data.shape)):
        rebound(x, shapes.detach(data))
        return
    assert current.trace is not None
    x._leave_views()
    assign(x, data)
    owner: Any = data
    while owner._view is not None:
        owner = owner._view.parent
    if owner is not x:
        current.trace.aliases.join(owner, [x, owner])  # They share their memory from now on.


def stored(out: Tensor, result: Tensor) -> Tensor:
    """For the argument `out`, which takes the shape of the result if it is empty."""
    if proves(out.size == 0) and not same_shape(out.shape, result.shape):
        return rebound(out, converted(result, out.dtype))
    return assign(out, result)
