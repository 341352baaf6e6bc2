"""The dtype that `Cell.to_float` makes the running cell compute in."""

import threading

from primir._base.dtype import Type


class _Precision(threading.local):
    float_type: Type | None = None


precision = _Precision()
