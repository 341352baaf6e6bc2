"""Tables of vectors."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import NDArray

from primir import ops
from primir._base.dtype import Type, float32, int32, int64
from primir._base.errors import DTypeError, UsageError
from primir._tensors.apply import apply, as_tensor
from primir._tensors.initializer import Init, Initializer, initializer
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir.nn._checks import parameter, positive, tensor_input
from primir.nn.cell import Cell
from primir.nn.layer.math import ClipByNorm
from primir.ops._operands import choice

__all__ = ["Embedding", "EmbeddingLookup"]


class _WithZeroRow(Initializer):
    """Clears a row of a table without making its values now."""

    def __init__(self, table: Tensor, row: int) -> None:
        self._table, self._row = Tensor(table), row

    def _initialize(self, arr: NDArray[Any]) -> None:
        if self._table._fill is not None:
            self._table._fill(arr)
        else:
            arr[...] = self._table._values()
        arr[self._row] = 0

    def _deferred(self) -> Callable[[NDArray[Any]], None]:
        return self._initialize


def _require_ids(ids: Tensor) -> None:
    if tensor_input(ids, "the ids").dtype not in (int32, int64):
        raise DTypeError(
            f"the ids must be int32 or int64, but are {ids._type_text()}\n"
            "declare them as integers, or convert them with astype"
        )


class Embedding(Cell):
    """Looks up a row of `embedding_table` for each id.

    Args:
        use_one_hot: Multiplies by one-hot rows instead, so that an id out of range gives zeros.
        dtype: Of the one-hot rows. As in MindSpore, the table is float32 unless it is given as a tensor.
        padding_idx: A row that starts as zeros.
    """

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        use_one_hot: bool = False,
        embedding_table: Init = "normal",
        dtype: Type = float32,
        padding_idx: int | None = None,
    ) -> None:
        super().__init__()
        self.vocab_size = positive("vocab_size", vocab_size)
        self.embedding_size = positive("embedding_size", embedding_size)
        self.use_one_hot, self.dtype, self.padding_idx = use_one_hot, dtype, padding_idx
        table = initializer(embedding_table, (vocab_size, embedding_size))
        if padding_idx is not None:
            if not 0 <= padding_idx < vocab_size:
                raise UsageError(f"padding_idx must be from 0 to {vocab_size - 1}, but is {padding_idx}")
            table = initializer(_WithZeroRow(table, padding_idx), table.shape, table.dtype)
        self.embedding_table = Parameter(table, "embedding_table")

    def construct(self, ids: Tensor) -> Tensor:
        _require_ids(ids)
        if not self.use_one_hot:
            return apply("Gather", self.embedding_table, ids, 0)
        dtype = self._float_type or self.dtype
        rows = ops.one_hot(ids, self.vocab_size, as_tensor(1, dtype), as_tensor(0, dtype))
        return ops.matmul(rows, self.embedding_table)

    def extend_repr(self) -> str:
        return f"vocab_size={self.vocab_size}, embedding_size={self.embedding_size}, padding_idx={self.padding_idx}"


class EmbeddingLookup(Cell):
    """Looks up a row of `embedding_table` for each index.

    Args:
        target: With 'CPU', an index out of range gives zeros. With 'DEVICE', it is an error.
        slice_mode: How devices share the table. It changes no result, and nor do `manual_shapes` and `sparse`.
        max_norm: The norm that longer rows are scaled down to.
    """

    BATCH_SLICE, FIELD_SLICE = "batch_slice", "field_slice"
    TABLE_ROW_SLICE, TABLE_COLUMN_SLICE = "table_row_slice", "table_column_slice"

    def __init__(
        self,
        vocab_size: int,
        embedding_size: int,
        param_init: Init = "normal",
        target: str = "CPU",
        slice_mode: str = "batch_slice",
        manual_shapes: Sequence[int] | None = None,
        max_norm: float | None = None,
        sparse: bool = True,
        dtype: Type = float32,
    ) -> None:
        super().__init__()
        shape = positive("vocab_size", vocab_size), positive("embedding_size", embedding_size)
        self.vocab_size, self.embedding_size = shape
        self.target, self.max_norm, self.sparse = choice("target", target, ("CPU", "DEVICE")), max_norm, sparse
        self.embedding_table = parameter("embedding_table", param_init, shape, dtype)

    def construct(self, indices: Tensor) -> Tensor:
        _require_ids(indices)
        if self.target == "CPU":
            rows = ops.EmbeddingLookup()(self.embedding_table, indices, 0)
        else:
            rows = ops.gather(self.embedding_table, indices, 0)
        return rows if self.max_norm is None else ClipByNorm(-1)(rows, as_tensor(self.max_norm, float32))
