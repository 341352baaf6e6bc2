"""Makes parts of a network compute in half precision. Its parameters stay as they are."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

from primir import nn, ops
from primir._base.choice import choice
from primir._base.dtype import Type, bfloat16, float16, float32
from primir._base.errors import DTypeError, UnsupportedError, UsageError
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing import trees
from primir.amp._managers import DynamicLossScaleManager


def get_white_list() -> list[type]:
    """The cells and primitives that compute in half precision at level "O1"."""
    convolutions = [nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.Conv1dTranspose, nn.Conv2dTranspose, nn.Conv3dTranspose]
    primitives = [ops.Conv2D, ops.Conv3D, ops.Conv2DTranspose, ops.MatMul, ops.BatchMatMul, ops.PReLU, ops.ReLU]
    return [*convolutions, nn.Dense, nn.LSTMCell, nn.RNNCell, nn.GRUCell, *primitives]


def get_black_list() -> list[type]:
    """The cells that stay in float32 at level "O2"."""
    return [nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.LayerNorm]


def _floats_as(dtype: Type, values: Any) -> Any:
    def converted(x: object) -> object:
        return as_tensor(x, dtype) if isinstance(x, Tensor) and x.dtype.is_floating_point else x

    return trees.mapped(converted, values)


def _convert_output(dtype: Type, cell: nn.Cell, inputs: object, output: Any) -> Any:
    return _floats_as(dtype, output)


def _compute_in(cell: nn.Cell, inside: Type, outside: Type) -> None:
    cell.to_float(inside).register_forward_hook(functools.partial(_convert_output, outside))


def _call_in(dtype: Type, primitive: Callable[..., Any], *inputs: Any) -> Any:
    return _floats_as(float32, primitive(*_floats_as(dtype, inputs)))


class _InFloat32(nn.Cell):
    """Gives a network's results in float32."""

    def __init__(self, backbone: nn.Cell) -> None:
        super().__init__(auto_prefix=False)
        self._backbone, self.training = backbone, backbone.training

    def construct(self, *args: Any, **kwargs: Any) -> Any:
        return _floats_as(float32, self._backbone(*args, **kwargs))


class _WithFloat32Loss(nn.WithLossCell):
    def construct(self, data: Tensor, label: Tensor) -> Any:
        return self._loss_fn(*_floats_as(float32, (self._backbone(data), label)))


def _lower_all_but(network: nn.Cell, kept: Sequence[type], dtype: Type) -> None:
    network.to_float(dtype)
    for _, cell in network.cells_and_names():
        if cell is not network and isinstance(cell, tuple(kept)):
            _compute_in(cell, float32, dtype)


def _with_lowered(network: nn.Cell, lowered: Sequence[type], dtype: Type) -> nn.Cell:
    """A copy that shares the parameters."""
    twin = copy.deepcopy(network, {id(parameter): parameter for parameter in network.get_parameters()})
    # MindSpore builds these two cells from the primitives.
    kinds = {*lowered, *(cell for cell, op in ((nn.ReLU, ops.ReLU), (nn.PReLU, ops.PReLU)) if op in lowered)}
    for _, cell in twin.cells_and_names():
        if cell._float_type is not None:  # The user's choice, or part of a cell that is lowered already.
            continue
        if cell is not twin and type(cell) in kinds:
            _compute_in(cell, dtype, float32)
            continue
        for name, primitive in list(vars(cell).items()):
            if type(primitive) in kinds:
                setattr(cell, name, functools.partial(_call_in, dtype, primitive))
    return twin


def custom_mixed_precision(
    network: nn.Cell,
    *,
    white_list: Sequence[type] | None = None,
    black_list: Sequence[type] | None = None,
    dtype: Type = float16,
) -> nn.Cell:
    """A network that computes in `dtype` what `white_list` names, or all but the cells that `black_list` names.

    A black list changes `network` itself. Either way, the results are float32.
    """
    if not isinstance(network, nn.Cell):
        raise DTypeError(f"the network must be a Cell, not {type(network).__name__}")
    choice("dtype", dtype, (float16, bfloat16))
    if white_list is not None and black_list is None:
        return _with_lowered(network, white_list, dtype)
    if white_list is not None or black_list is None:
        raise UsageError("custom_mixed_precision takes either a white list or a black list")
    _lower_all_but(network, black_list, dtype)
    return _InFloat32(network)


def _checked_level(level: str) -> str:
    if level == "auto":
        raise UnsupportedError("primir lacks the level 'auto', which chooses a precision for each op: use 'O1' or 'O2'")
    return choice("the level", level, ("O0", "O1", "O2", "O3"))


def auto_mixed_precision(network: nn.Cell, amp_level: str = "O0", dtype: Type = float16) -> nn.Cell:
    """A network that computes in `dtype` nothing ("O0"), the white list ("O1"), all but the black list, or all."""
    if _checked_level(amp_level) == "O0":
        return network
    if amp_level == "O1":
        return custom_mixed_precision(network, white_list=get_white_list(), dtype=dtype)
    return custom_mixed_precision(network, black_list=get_black_list() if amp_level == "O2" else [], dtype=dtype)


def build_train_network(
    network: nn.Cell,
    optimizer: nn.Optimizer,
    loss_fn: nn.Cell | None = None,
    level: str = "O0",
    boost_level: str = "O0",
    **kwargs: Any,
) -> nn.Cell:
    """A training step, in training mode, at a level of `auto_mixed_precision`. "O2" also scales the loss.

    Args:
        kwargs: `cast_model_type`, `keep_batchnorm_fp32` and `loss_scale_manager` override the level's choices.
    """
    if boost_level != "O0":
        raise UnsupportedError("primir lacks MindSpore's boost, so boost_level must be 'O0'")
    for name in kwargs:
        choice("a setting", name, ("cast_model_type", "keep_batchnorm_fp32", "loss_scale_manager"))
    dtype = kwargs.get("cast_model_type", float16 if _checked_level(level) in ("O2", "O3") else float32)
    keeps_norms = kwargs.get("keep_batchnorm_fp32", level == "O2")
    manager = kwargs.get("loss_scale_manager", DynamicLossScaleManager() if level == "O2" else None)

    if choice("cast_model_type", dtype, (float16, float32)) is float16 or (level == "O2" and not keeps_norms):
        _lower_all_but(network, get_black_list() if keeps_norms else [], float16)
    elif level == "O1":
        network = auto_mixed_precision(network, level)
    if loss_fn is not None:
        widens = dtype is float16 or isinstance(network, _InFloat32)
        network = (_WithFloat32Loss if widens else nn.WithLossCell)(network, loss_fn)
    if manager is not None and (update_cell := manager.get_update_cell()) is not None:
        return nn.TrainOneStepWithLossScaleCell(network, optimizer, update_cell).set_train()
    return nn.TrainOneStepCell(network, optimizer, manager and manager.get_loss_scale()).set_train()
