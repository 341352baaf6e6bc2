"""What a `for` runs over when the number of its trips is symbolic."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from primir._base.errors import TraceError
from primir._tracing.calls import prepared
from primir._tracing.size import Size, maximum, minimum, require
from primir._tracing.trace import current
from primir._tracing.value import as_integer, value_of


@dataclass(frozen=True)
class Counted:
    length: Any
    item: Callable[[Any], Any]

    def __iter__(self) -> Iterator[Any]:
        """For a function of the user's that has the name of a builtin. It fails as `range` would."""
        return map(self.item, range(self.length))


def counted(items: Any) -> Counted | None:
    if (value := value_of(items)) is not None and isinstance(length := value._length(), Size):
        return Counted(length, getattr(items, "__getitem__" if current.rebinds else "_shared_part", items.__getitem__))
    return items if isinstance(items, Counted) else None


def _range(*bounds: Any) -> Any:
    bounds = tuple(x if value_of(x) is None else as_integer(x) for x in bounds)
    if len(bounds) > 3 or not any(isinstance(x, Size) for x in bounds):
        return range(*bounds)
    start, stop, step = map(as_integer, (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3])
    require(step != 0, "the step of a range must not be zero")
    return Counted(maximum(-((start - stop) // step), 0), lambda i: start + i * step)


def _beside_counted(items: Any) -> Counted:
    if isinstance(items, range):
        return Counted(len(items), lambda i: items.start + i * items.step)
    if (value := value_of(items)) is not None:
        return Counted(value._length(), items.__getitem__)
    raise TraceError(
        f"a symbolic number of items cannot be zipped with a {type(items).__name__}\n"
        "make it a tensor, or give the size a number"
    )


def iterable(function: Any, *args: Any) -> Any:
    """`function(*args)` in the head of a `for`."""
    if function is range:
        return _range(*args)
    sources = args if function is zip else args[:1]
    if not any(function is x for x in (enumerate, reversed, zip)) or not any(map(counted, sources)):
        return prepared(function)(*args)
    known = [counted(source) or _beside_counted(source) for source in sources]
    length, item = known[0].length, known[0].item
    if function is enumerate:
        return Counted(length, lambda i: (i + sum(args[1:]), item(i)))
    if function is reversed:
        return Counted(length, lambda i: item(length - 1 - i))
    for part in known[1:]:
        length = minimum(length, part.length)
    return Counted(length, lambda i: tuple(part.item(i) for part in known))
