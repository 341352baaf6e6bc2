"""Ways to fill a parameter."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from primir.common import dtype as dtypes
from primir.common.tensor import Tensor


class Initializer:
    def _initialize(self, arr: NDArray[Any]) -> None:
        raise NotImplementedError

    def _deferred(self) -> Callable[[NDArray[Any]], None]:
        """Fills a zeroed array later, with the same values however often and whenever it is called."""
        return self._initialize


def initializer(init: Any, shape: Any = None, dtype: dtypes.Type = dtypes.float32) -> Tensor:
    return Tensor(dtype=dtype, shape=shape, init=init)
