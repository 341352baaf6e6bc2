"""Makes inputs that a model accepts, and compares results. NumPy is loaded on first use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from primir._base.checked import Checked
from primir._base.errors import ModelError, ShapeError, UsageError
from primir._base.report import Report, Value
from primir._checking.limits import conditions_in_use, formula_of
from primir._checking.search import GaveUpError, Search
from primir._show.flow import Flow, Step, flow_of
from primir._show.formulas import bounds, symbols_in

Feed = dict[str, Any]

TOLERANCE = 1e-3
"""Of the largest magnitude in an output."""
NARROW_TOLERANCE = 2e-2
_LARGEST = 2**31 - 1
_BUDGET = 50_000
_MAX_TRIED_ALONE = 8
_MOVES = {
    "Cast",
    "Expand",
    "ExpandDims",
    "Flatten",
    "Identity",
    "Reshape",
    "Slice",
    "Squeeze",
    "Transpose",
    "Unsqueeze",
}


def usual_sizes(report: Report) -> dict[str, int]:
    """A batch of one, and a common image or text."""
    sizes: dict[str, int] = {}
    for shape in (value.shape or () for value in report.inputs):
        is_image = len(shape) > 3 and isinstance(shape[1], int) and shape[1] <= 4
        # A recurrent state is [layers, batch, features].
        is_state = len(shape) > 2 and isinstance(shape[0], int) and shape[0] > 1 and isinstance(shape[-1], int)
        for axis, size in enumerate(shape):
            for symbol in symbols_in(formula_of(size, report.symbols)):
                sizes.setdefault(symbol, 1 if axis == int(is_state) else 224 if is_image else 128)
    return sizes


def _valid_sizes(report: Report) -> dict[str, int]:
    """The usual sizes, or the nearest that meet the requirements."""
    conditions = conditions_in_use(report, {symbol.identifier: symbol.name for symbol in report.symbols})
    highest = {s.identifier: _LARGEST if s.max is None else min(s.max, _LARGEST) for s in report.symbols}
    wishes = dict.fromkeys(highest, 1) | usual_sizes(report)
    for least in (1, 0):
        try:
            sizes = Search(conditions, _BUDGET).sizes(
                {s: (min(least, high), high) for s, high in highest.items()}, wishes
            )
        except GaveUpError:
            raise UsageError("the requirements are too intricate to search: give sizes with --dim") from None
        if sizes is not None:
            return sizes
    raise ShapeError(f"no sizes meet the requirements: {'; '.join(conditions)}")


def _rows_gathered_from(flow: Flow, step: Step) -> int | None:
    """The size of a Gather's axis. The shapes tell which that is, or else leave a few of which the least serves."""
    table, indices, result = (flow.values[i].shape for i in (*step.operands[:2], step.results[0]))
    if table is None or indices is None:
        return None
    sizes = [size for axis, size in enumerate(table) if (*table[:axis], *indices, *table[axis + 1 :]) == result]
    return min(map(int, sizes)) if sizes and all(map(str.isdecimal, sizes)) else None


def index_limits(checked: Checked) -> dict[str, int]:
    """For each input that is looked up in tables of a fixed size, the fewest rows that one of them has."""
    flow = flow_of(checked)
    origins = {i: value.name for i, value in enumerate(flow.values) if value.kind == "input"}
    limits: dict[str, int] = {}
    for step in flow.steps:
        if step.op in _MOVES and step.operands[0] in origins:
            origins[step.results[0]] = origins[step.operands[0]]
        elif step.op == "Gather" and step.operands[1] in origins and (rows := _rows_gathered_from(flow, step)):
            name = origins[step.operands[1]]
            limits[name] = min(rows, limits.get(name, rows))
    return limits


def sample_feed(inputs: Sequence[Value], shapes: Sequence[Sequence[int]], seed: int, limits: Mapping[str, int]) -> Feed:
    """Floats from 0 to 1, and indices below their limits. Other elements are 1, or with a seed other than 0 also 0."""
    import numpy as np

    from primir._base.arrays import dtype_named

    random = np.random.default_rng(seed)
    feed = {}
    for value, shape in zip(inputs, shapes, strict=True):
        dtype = np.dtype(str) if value.dtype == "string" else dtype_named(str(value.dtype))
        elements: Any
        if value.name in limits:
            elements = random.integers(0, min(limits[value.name], 2 ** (8 * dtype.itemsize - 1)), shape)
        elif "float" in dtype.name:
            elements = random.random(shape)
        elif dtype.kind == "b" and set(shape) <= {1}:
            elements = np.full(shape, seed % 2 == 0)  # It may choose a branch, and each should run.
        else:  # As an index, a length or a mask, 0 and 1 are the likeliest to be valid.
            elements = random.integers(0, 2, shape) if seed else np.ones(shape, int)
        feed[value.name] = np.asarray(elements).astype(dtype)
    return feed


def _variations(feed: Feed, names: Sequence[str]) -> Iterator[Feed]:
    """With some inputs all 0, or holding what a length is likely to be: a size of the inputs, or 1 less."""
    import numpy as np

    sizes = sorted({size for array in feed.values() for size in getattr(array, "shape", ()) if size > 1}, reverse=True)
    groups = [*([name] for name in names[:_MAX_TRIED_ALONE]), *([names] if len(names) > 1 else [])]
    for number in dict.fromkeys([0, *(size - less for size in sizes[:3] for less in (0, 1))]):
        for group in groups:
            yield feed | {name: np.full(feed[name].shape, number).astype(feed[name].dtype) for name in group}


def accepted_feed(checked: Checked, report: Report, run: Callable[[Feed], object]) -> Feed:
    """Inputs of the usual sizes on which `run` succeeds."""
    tensors = [value for value in report.inputs if value.container is None]
    for value in report.inputs:
        if value.container.kind == "sequence" if value.container else value.shape is None:
            raise UsageError(f"the input {value.name!r} is {value.type}, so no sample of it can be made")
    points = {symbol: (size, size) for symbol, size in _valid_sizes(report).items()}
    shapes = [[bounds(formula_of(size, report.symbols), points)[0] for size in value.shape or ()] for value in tensors]
    limits = index_limits(checked)
    feed = sample_feed(tensors, shapes, 0, limits)
    whole = [name for name, array in feed.items() if array.dtype.kind in "biu" and name not in limits]
    feed |= {value.name: {} for value in report.inputs if value.container and value.container.kind == "map"}
    try:
        run(feed)
    except ModelError as error:
        for varied in _variations(feed, whole):
            try:
                run(varied)
            except ModelError:
                continue
            return varied
        raise type(error)(
            f"{error}\nno valid inputs were found: give some, or fix a few with --dim or --value"
        ) from None
    return feed


def agree(first: Any, second: Any, slack: float = 0) -> bool:
    """Whether two results differ by rounding at most, or by no more than `slack`."""
    import numpy as np

    if isinstance(first, list):
        return (
            isinstance(second, list)
            and len(first) == len(second)
            and all(agree(*pair, slack) for pair in zip(first, second, strict=True))
        )
    if isinstance(first, dict):
        return (
            isinstance(second, dict)
            and [*first] == [*second]
            and agree(np.array([*first.values()]), np.array([*second.values()]), slack)
        )
    if not isinstance(first, np.ndarray):
        return bool(first == second)
    if not isinstance(second, np.ndarray) or (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    if first.dtype.kind in "biuOSU":
        return bool(np.array_equal(first, second))
    tolerance = TOLERANCE if first.dtype.itemsize > 2 else NARROW_TOLERANCE
    first, second = (array.astype(complex if array.dtype.kind == "c" else float) for array in (first, second))
    largest = np.abs(first[np.isfinite(first)]).max(initial=0)
    return bool(np.allclose(first, second, rtol=0, atol=max(tolerance * largest, slack), equal_nan=True))
