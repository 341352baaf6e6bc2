"""Sizes that a placeholder leaves open."""

from primir._base.errors import UsageError


class Symbol:
    """A size of `divisor * n + remainder` with `n >= 1`, from `min` to `max`, in a placeholder's shape.

    Args:
        max: Counts only if it is above `min`.
        unique: Whether all the axes that have this symbol are equal. Otherwise each is a size of its own.
        name: What reports call it. By default that is made from the input's name and the axis.
    """

    def __init__(
        self,
        max: int = 0,
        min: int = 1,
        divisor: int = 1,
        remainder: int = 0,
        unique: bool = False,
        *,
        name: str | None = None,
    ) -> None:
        if not all(isinstance(number, int) for number in (max, min, divisor, remainder)):
            raise UsageError("a Symbol's max, min, divisor and remainder must be integers")
        if min <= 0 or divisor <= 0 or not 0 <= remainder < divisor:
            raise UsageError(
                "a Symbol needs min > 0, divisor > 0 and 0 <= remainder < divisor, "
                f"but has min={min}, divisor={divisor} and remainder={remainder}"
            )
        self.max, self.min, self.divisor, self.remainder, self.unique = max, min, divisor, remainder, unique
        self.name = name

    def __repr__(self) -> str:
        return self.name or "Symbol"
