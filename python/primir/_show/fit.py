"""Finds sizes that meet a model's requirements and a budget of memory."""

from collections.abc import Callable, Mapping, Sequence

from primir._base.errors import AllocationError, ShapeError, UsageError
from primir._base.report import Requirement, counted
from primir._show.costs import Costs
from primir._show.formulas import Range, bounds, symbols_in
from primir._show.sums import LARGEST_SIZE, least_value
from primir._show.units import bytes_text

_MAX_RANGES = 50_000
_UNLIMITED = 2**60


def _search(may_hold: Callable[[Range], bool], sizes: Range, largest: bool = True) -> int | None:
    """It halves ranges, and drops those that cannot hold, so it copes with conditions such as `H % 32 == 0`.

    Raises:
        TimeoutError: The bounds are too loose for that.
    """
    pending = [sizes]
    for _ in range(_MAX_RANGES):
        if not pending:
            return None
        low, high = pending.pop()
        if not may_hold((low, high)):
            continue
        if low == high:
            return low
        halves = [(low, (low + high) // 2), ((low + high) // 2 + 1, high)]
        pending += halves if largest else reversed(halves)
    raise TimeoutError


def _broken(requirements: Sequence[Requirement], ranges: Mapping[str, Range]) -> Requirement | None:
    return next((needed for needed in requirements if not bounds(needed.condition, ranges)[1]), None)


def _check_determined(symbol: str, costs: Costs, formulas: list[str], with_budget: bool) -> None:
    if symbol not in costs.symbols:
        raise UsageError(f"the inputs have no size called '{symbol}'; they have: {', '.join(costs.symbols) or 'none'}")
    if with_budget and (costs.unsized_values or any(step.inner_places for step in costs.flow.steps)):
        cause = counted(costs.unsized_values, "value") if costs.unsized_values else "its branches or loops"
        raise UsageError(f"the model's memory is unknown: the input sizes do not determine that of {cause}")
    if others := dict.fromkeys(name for formula in formulas for name in symbols_in(formula) if name != symbol):
        options = " ".join(f"--dim {name}=SIZE" for name in others)
        raise UsageError(f"the largest {symbol} depends on other sizes: add {options}")


def fit(symbol: str, budget: int | None, costs: Costs, requirements: Sequence[Requirement]) -> str:
    """Says how large `symbol` can be, and what limits it. The budget is for the weights and the activations."""
    peak = costs[costs.root].peak if budget is not None else []
    related = [needed for needed in requirements if symbol in symbols_in(needed.condition)]
    factors = sorted({factor for live in peak for term in live for factor in term})
    _check_determined(symbol, costs, [*factors, *(needed.condition for needed in related)], bool(peak))
    weight_bytes = costs.weight_bytes

    def memory(sizes: Range) -> int:
        return weight_bytes + max((least_value(live, {symbol: sizes}) for live in peak), default=0)

    def is_allowed(sizes: Range) -> bool:
        return _broken(related, {symbol: sizes}) is None

    def use(size: int) -> str:
        total = memory((size, size))
        parts = f"{bytes_text(weight_bytes)} of weights and {bytes_text(total - weight_bytes)} of activations"
        return f"{bytes_text(total)}: {parts}"

    try:
        size = _search(
            lambda sizes: is_allowed(sizes) and (not peak or memory(sizes) <= (budget or 0)), (1, LARGEST_SIZE)
        )
        least = _search(is_allowed, (1, LARGEST_SIZE), largest=False) if size is None else size
    except TimeoutError:
        raise UsageError(f"the requirements on {symbol} are too intricate to search: try sizes with --dim") from None
    if least is None:
        raise ShapeError(f"no {symbol} from 1 on meets the requirements")
    if size is None:
        raise AllocationError(f"nothing fits in {bytes_text(budget or 0)}: {symbol} = {least} needs {use(least)}")
    if size > _UNLIMITED:
        return f"{symbol} has no limit"
    lines = [f"{symbol} = {size}", *([f"it needs {use(size)}"] if peak else [])]
    if blocking := _broken(related, {symbol: (size + 1, size + 1)}):
        lines.append(f"{size + 1} would break {blocking.condition}")
    return "\n".join(lines)


def example_sizes(costs: Costs, requirements: Sequence[Requirement], given: Mapping[str, int]) -> dict[str, int]:
    """Sizes for a page to start with: a batch of one, a common image or text, or the nearest that is allowed."""
    wishes: dict[str, int] = {}
    for shape in (value.shape or () for value in costs.flow.values if value.kind == "input"):
        for axis, formula in enumerate(shape):
            for symbol in symbols_in(formula):
                wishes.setdefault(symbol, 1 if axis == 0 else 224 if len(shape) > 3 and shape[1].isdecimal() else 128)
    ranges = dict.fromkeys(wishes, (1, LARGEST_SIZE)) | {name: (size, size) for name, size in given.items()}
    for symbol, wish in wishes.items():
        if symbol in given:
            continue
        related = [needed for needed in requirements if symbol in symbols_in(needed.condition)]

        def is_allowed(sizes: Range, symbol: str = symbol, related: list[Requirement] = related) -> bool:
            return _broken(related, ranges | {symbol: sizes}) is None

        try:
            size = _search(is_allowed, (1, wish)) or _search(is_allowed, (wish, 64 * 1024), largest=False) or wish
        except TimeoutError:
            size = wish
        ranges[symbol] = size, size
    return {symbol: ranges[symbol][0] for symbol in wishes}
