"""The flags that give TensorRT's `trtexec` an optimisation profile."""

import shlex
from collections.abc import Mapping, Sequence

from primir._base.errors import ShapeError, UsageError
from primir._base.report import Report, Value
from primir._checking.limits import conditions_in_use, formula_of
from primir._checking.search import GaveUpError, Search
from primir._driver.samples import usual_sizes
from primir._show.formulas import Range, bounds

_LARGEST = 2**31 - 1
_BUDGET = 50_000
_Sizes = dict[str, int]


def _corners(report: Report, given: Mapping[str, Sequence[int]]) -> tuple[list[_Sizes], list[str]]:
    """The least, the usual and the largest sizes, each of which meet all requirements together, and notes on them."""
    usual = usual_sizes(report)
    symbols = {symbol.identifier: symbol for symbol in report.symbols}
    conditions = conditions_in_use(report, {name: symbol.name for name, symbol in symbols.items()})
    corners: list[_Sizes] = []
    for corner in range(3):
        ranges: dict[str, Range] = {}
        wishes: _Sizes = {}
        for name, symbol in symbols.items():
            own = given.get(symbol.name, ())
            high = min(own[-1] if own else _LARGEST if symbol.max is None else symbol.max, _LARGEST)
            low = corners[-1][name] if corners else min(1, high)
            if len(own) == 3 or (own and corner != 1):
                low = high = own[corner if len(own) == 3 else -bool(corner)]
            ranges[name] = low, high
            wishes[name] = (low, usual[name], low if symbol.max is None else high)[corner]
        try:
            found = Search(conditions, _BUDGET).sizes(ranges, wishes)
        except GaveUpError:
            raise UsageError("the requirements are too intricate to search: give sizes with --range or --dim") from None
        if found is None:
            which = ("least", "usual", "largest")[corner]
            raise ShapeError(f"the {which} sizes of the ranges cannot meet the requirements: {'; '.join(conditions)}")
        corners.append(found)
    notes = [
        f"{symbol.name} goes up to {corners[2][name]} here, "
        f"{'but has no limit' if symbol.max is None else f'and alone up to {symbol.max}'}: choose with --range"
        for name, symbol in symbols.items()
        if symbol.name not in given and corners[2][name] != symbol.max
    ]
    return corners, notes


def _spec(value: Value, report: Report, sizes: _Sizes) -> str:
    if not value.name.isprintable() or {",", "'"} & set(value.name):
        raise UsageError(f"trtexec has no way to spell the name of the input {value.name!r}")
    points = {symbol: (size, size) for symbol, size in sizes.items()}
    numbers = (bounds(formula_of(size, report.symbols), points)[0] for size in value.shape or ())
    name = f"'{value.name}'" if ":" in value.name else value.name
    return f"{name}:{'x'.join(map(str, numbers))}"


def shape_flags(report: Report, ranges: Mapping[str, Sequence[int]], file_is_dynamic: bool) -> tuple[str, list[str]]:
    """One line for a shell, and notes on the sizes that were chosen."""
    for value in report.inputs:
        if value.shape is None:
            raise UsageError(f"TensorRT needs tensors of known rank, but the input '{value.name}' is {value.type}")
    if not file_is_dynamic:
        return "", ["every size is fixed, so trtexec takes no shapes"]
    corners, notes = _corners(report, ranges)
    flags = (
        f"--{flag}Shapes="
        + shlex.quote(",".join(_spec(value, report, sizes) for value in report.inputs if value.shape))
        for flag, sizes in zip(("min", "opt", "max"), corners, strict=True)
    )
    return " ".join(flags), notes
