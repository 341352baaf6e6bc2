"""Sequences whose length is symbolic, such as what a `for` runs over."""

import dis
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

from primir._base.errors import TraceError
from primir._tracing.size import Size, maximum, minimum, proves, require
from primir._tracing.trace import current
from primir._tracing.value import as_integer, value_of


class Counted:
    """It passes `isinstance` as the `kind` of sequence that it stands for.

    Args:
        span: A total and a step, if the items divide that total into parts of at most one step.
    """

    def __init__(
        self, length: Any, item: Callable[[Any], Any], kind: type = object, span: tuple[Any, Any] | None = None
    ) -> None:
        self.length, self.item, self.kind, self.span = length, item, kind, span

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return self.kind

    def known_length(self) -> Any:
        return self.length

    def converted(self, kind: type) -> "Counted":
        other = object.__new__(type(self))
        vars(other).update(vars(self), kind=kind)
        return other

    def __iter__(self) -> Iterator[Any]:
        return self.items_for(sys._getframe(1))

    def items_for(self, frame: FrameType) -> Iterator[Any]:
        """`a, b = items` says how many there must be."""
        if (count := unpacked_in(frame)) is not None:
            require(self.known_length() == count, f"{self.length} items cannot be unpacked into {count} variables")
        return map(self.item, range(len(self) if count is None else count))

    def __len__(self) -> int:
        try:
            return int(self.known_length())
        except TraceError:
            if self.kind is object:
                raise
            self.refuse()

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            if (index.start, index.stop, index.step) == (None, None, -1):
                return Counted(self.known_length(), lambda i: self.item(self.length - 1 - i), self.kind)
            self.refuse()
        place, length = as_integer(index), self.known_length()
        if not proves(place >= 0):
            place = place + length * (place < 0)
        require((place >= 0) & (place < length), f"the index {index} is out of range for {length} items")
        return self.item(place)

    def __eq__(self, other: object) -> bool:
        return self.refuse() if isinstance(other, tuple | list) else other is self

    __hash__ = object.__hash__

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self.kind, name):
            raise AttributeError(name)
        self.refuse()

    def refuse(self) -> NoReturn:
        raise TraceError(
            f"the number of items is {self.length}, which is not known until the model runs\n"
            "use them in a for or a list comprehension, compute on the whole tensor, or give the size a number"
        )


def unpacked_in(frame: FrameType) -> int | None:
    """The number of variables that the frame is unpacking something into."""
    operation, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    is_wide = frame.f_code.co_code[frame.f_lasti - 2] == dis.EXTENDED_ARG
    return argument if dis.opname[operation] == "UNPACK_SEQUENCE" and not is_wide else None


def counted(items: Any) -> Counted | None:
    if isinstance(items, Counted):
        return items.refuse() if items.length is None else items
    if (value := value_of(items)) is not None and isinstance(length := value._length(), Size):
        return Counted(length, getattr(items, "__getitem__" if current.rebinds else "_shared_part", items.__getitem__))
    return None


def symbolic_range(*bounds: Any) -> Any:
    bounds = tuple(x if value_of(x) is None else as_integer(x) for x in bounds)
    if len(bounds) > 3 or not any(isinstance(x, Size) for x in bounds):
        return range(*bounds)
    start, stop, step = map(as_integer, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3])
    require(step != 0, "the step of a range must not be zero")
    return Counted(maximum(-((start - stop) // step), 0), lambda i: start + i * step, span=(stop - start, step))


def _beside_counted(items: Any) -> Counted:
    if isinstance(items, range):
        return Counted(len(items), lambda i: items.start + i * items.step)
    if (value := value_of(items)) is not None:
        return Counted(value._length(), items.__getitem__)
    raise TraceError(
        f"a symbolic number of items cannot be zipped with a {type(items).__name__}\n"
        "make it a tensor, or give the size a number"
    )


def combined(function: Any, *args: Any) -> Counted | None:
    """What `enumerate`, `reversed` or `zip` gives. None for another function, or if all the lengths are numbers."""
    sources = args if function is zip else args[:1]
    if not any(function is x for x in (enumerate, reversed, zip)) or all(counted(x) is None for x in sources):
        return None
    known = [_beside_counted(source) if (found := counted(source)) is None else found for source in sources]
    length, item, span = known[0].length, known[0].item, known[0].span
    if function is enumerate:
        return Counted(length, lambda i: (i + sum(args[1:]), item(i)), span=span)
    if function is reversed:
        return Counted(length, lambda i: item(length - 1 - i))
    for part in known[1:]:
        length = minimum(length, part.length)
    is_whole = proves(length == known[0].length)
    return Counted(length, lambda i: tuple(part.item(i) for part in known), span=span if is_whole else None)
