"""Connectionist temporal classification: the loss of a sequence of labels whose alignment in time is not known."""

import math

from primir._base import dtype as dtypes
from primir._base.errors import ShapeError, UnsupportedError
from primir._tensors.apply import as_tensor
from primir._tensors.tensor import Tensor
from primir._tracing.control import while_loop
from primir._tracing.size import Size
from primir.ops._activation import log_softmax
from primir.ops._creation import arange, zeros, zeros_like
from primir.ops._gathering import gather_elements, where
from primir.ops._joining import concat, stack
from primir.ops._operands import choice
from primir.ops._scattering import scatter_nd, tensor_scatter_elements, tensor_scatter_update
from primir.ops._state import stop_gradient
from primir.ops.primitive import Primitive

__all__ = ["CTCLoss", "CTCLossV2", "ctc_loss"]

_NEVER = -math.inf


def _log_sum(terms: Tensor) -> Tensor:
    """Along the first axis. It is -inf if all terms are."""
    top = terms.amax(0)
    top = where(top.isinf(), 0, top)
    return (terms - top).exp().sum(0).log() + top


def _shifted(x: Tensor, by: int, filler: float) -> Tensor:
    return concat([zeros((x.shape[0], by), x.dtype) + filler, x], 1)[:, :-by]


def _prefixes(emitted: Tensor, states: Tensor) -> Tensor:
    """For each step, sequence and state, the log of the probability of all paths up to there."""
    may_skip = states != _shifted(states, 2, -1)

    def step(before: Tensor, time: int) -> Tensor:
        skipped = where(may_skip, _shifted(before, 2, _NEVER), _NEVER)
        return _log_sum(stack([before, _shifted(before, 1, _NEVER), skipped])) + emitted[time]

    steps = emitted.shape[0]
    rows = [where(arange(states.shape[1]) == 0, zeros(states.shape, emitted.dtype), _NEVER)]
    if not isinstance(steps, Size):
        for time in range(steps):
            rows.append(step(rows[-1], time))
        return stack(rows[1:])

    def trip(state: tuple[int, Tensor, Tensor]) -> tuple[int, Tensor, Tensor]:
        time, before, table = state
        row = step(before, time)
        return time + 1, row, tensor_scatter_update(table, as_tensor(time).reshape(1, 1), row[None])

    return while_loop(lambda state: state[0] < steps, trip, (0, rows[0], zeros_like(emitted)))[2].reshape(emitted.shape)


def _reversed(x: Tensor, axis: int, lengths: Tensor) -> Tensor:
    """The first `lengths` elements along `axis`, backwards. What follows them has no meaning."""
    positions = arange(x.shape[axis]).reshape(-1, *[1] * (x.ndim - axis - 1))
    return gather_elements(x, axis, (lengths - 1 - positions).clamp(0).broadcast_to(x.shape))


def _align(
    log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor, blank: int
) -> tuple[Tensor, Tensor, Tensor]:
    """The losses, their gradient with respect to the logits behind `log_probs`, and the table of `_prefixes`.

    The gradient follows from the same table for the reversed sequences, so no loop is differentiated.
    """
    x = stop_gradient(log_probs if log_probs.dtype is dtypes.float64 else as_tensor(log_probs, dtypes.float32))
    steps, batch, _ = x.shape
    durations = as_tensor(input_lengths, dtypes.int64).reshape(batch, 1)
    counts = as_tensor(target_lengths, dtypes.int64).reshape(batch, 1)
    labels = where(arange(targets.shape[1]) < counts, as_tensor(targets, dtypes.int64), blank)
    # The states are the labels, with a blank before, between and after them.
    blanks = zeros((batch, 1), dtypes.int64) + blank
    states = concat([stack([blanks.broadcast_to(labels.shape), labels], 2).flatten(start_dim=1), blanks], 1)
    width, widths = states.shape[1], 2 * counts + 1
    classes = states.broadcast_to((steps, batch, width))
    is_running = arange(steps).reshape(steps, 1, 1) < durations
    is_used = is_running & (arange(width) < widths)
    emitted = gather_elements(x, 2, classes)

    def mirrored(table: Tensor) -> Tensor:
        return _reversed(_reversed(table, 0, durations), 2, widths)

    both = _prefixes(concat([emitted, mirrored(emitted)], 1), concat([states, _reversed(states, 1, widths)]))
    before, after = where(is_used, both[:, :batch], _NEVER), mirrored(both[:, batch:])
    without_steps = where(counts[:, 0] == 0, zeros(batch, x.dtype), _NEVER)
    total = where(durations[:, 0] > 0, _log_sum(_ends(before, durations, widths)), without_steps)
    through = where(is_used & before.isfinite(), (before + after - emitted - total[:, None]).exp(), 0)
    gradient = x.exp() - tensor_scatter_elements(zeros_like(x), classes, through, 2, "add")
    return -total, where(is_running & total.isfinite()[:, None], gradient, 0), before


def _ends(table: Tensor, durations: Tensor, widths: Tensor) -> Tensor:
    """What the last step has for the states, of which only the last label and the blank after it count."""
    last = gather_elements(table, 0, (durations - 1).clamp(0).broadcast_to((1, *table.shape[1:])))[0]
    return where(arange(table.shape[2]) >= widths - 2, last, _NEVER).T


def _with_gradient(losses: Tensor, x: Tensor, gradient: Tensor) -> Tensor:
    """`losses`, whose gradient with respect to `x` is `gradient`."""
    finite = where(x.isfinite(), as_tensor(x, losses.dtype), 0)
    return as_tensor(losses + ((finite - stop_gradient(finite)) * gradient).sum((0, 2)), x.dtype)


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | tuple[int, ...],
    target_lengths: Tensor | tuple[int, ...],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> tuple[Tensor, Tensor]:
    """The loss of `targets` [batch, labels] under `log_probs` [steps, batch, classes], and the table of log alpha.

    'mean' divides each loss by the length of its target first. As in MindSpore, the gradient is meant to go on through
    a `log_softmax`.
    """
    reduction = choice("reduction", reduction, ("mean", "sum", "none"))
    x, targets, counts = as_tensor(log_probs), as_tensor(targets), as_tensor(target_lengths)
    if x.ndim != 3 or targets.ndim != 2:
        raise ShapeError(
            "log_probs must be [steps, batch, classes] and targets [batch, labels], "
            f"but they are {x._type_text()} and {targets._type_text()}"
        )
    losses, gradient, table = _align(x, targets, as_tensor(input_lengths), counts, blank)
    losses = _with_gradient(where(losses.isinf(), 0, losses) if zero_infinity else losses, x, gradient)
    if reduction != "none":
        losses = losses.sum() if reduction == "sum" else (losses / as_tensor(counts, x.dtype).clamp(1)).mean()
    return losses, as_tensor(table.swapaxes(0, 1), x.dtype)


class CTCLossV2(Primitive):
    """`ctc_loss` as a primitive, without a reduction."""

    def __init__(self, blank: int = 0, reduction: str = "none", zero_infinity: bool = False) -> None:
        self.blank, self.zero_infinity = blank, zero_infinity
        self.reduction = choice("reduction", reduction, ("none",))

    def __call__(
        self, log_probs: Tensor, targets: Tensor, input_lengths: Tensor, target_lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        return ctc_loss(log_probs, targets, input_lengths, target_lengths, self.blank, "none", self.zero_infinity)


class CTCLoss(Primitive):
    """The losses of logits [steps, batch, classes] and their gradient. The last class is the blank.

    The labels are sparse: `labels_indices` has the sequence and the position of each of `labels_values`.
    """

    def __init__(
        self,
        preprocess_collapse_repeated: bool = False,
        ctc_merge_repeated: bool = True,
        ignore_longer_outputs_than_inputs: bool = False,
    ) -> None:
        if preprocess_collapse_repeated or not ctc_merge_repeated or ignore_longer_outputs_than_inputs:
            raise UnsupportedError("primir has CTCLoss only with its default options\nsee ops.ctc_loss")

    def __call__(
        self, x: Tensor, labels_indices: Tensor, labels_values: Tensor, sequence_length: Tensor
    ) -> tuple[Tensor, Tensor]:
        steps, batch, classes = x.shape
        labels = scatter_nd(labels_indices, labels_values, (batch, steps))
        # A blank ends its sequence of labels, which is how models pad them.
        is_label = scatter_nd(labels_indices, as_tensor(labels_values < classes - 1, dtypes.int32), (batch, steps))
        losses, gradient, _ = _align(log_softmax(x), labels, sequence_length, is_label.sum(1), classes - 1)
        return _with_gradient(losses, x, gradient), as_tensor(gradient, x.dtype)
