"""If, Loop, Scan and local functions, whose bodies are grown like any graph."""

from tests.python.differential.sizes import Size, Value, each, equal, least, most, product, size_of, where
from tests.python.differential.writer import OTHER_DOMAINS, Raw, need
from tests.python.ops.departures import Departure


def graph_text(g, parameters, results):
    return Raw(f"{g.name()} ({', '.join(parameters)}) => ({', '.join(results)}) {{ {'  '.join(g.lines)} }}")


def declared(x):
    return f"{x.dtype}[{','.join('?' * x.rank)}] {x.name}" if x.rank else f"{x.dtype} {x.name}"


def grown(g):
    """The result of a few more nodes, under a name of its own."""
    g.grow(g.between(1, 2))
    x = g.cast(g.pool[-1], "float")
    return Value(g.emit("Identity", x), "float", x.dims)


def choose(g):
    a = g.size(1)
    condition = g.pick(a > g.between(0, 4), equal(a, g.pick(0, 1, g.size(0))), a < g.size(0), equal(a % 2, 0))
    need(not condition.fixed)
    name = g.fed(condition, dtype="bool") if g.hides_sizes and g.chance(0.4) else g.number(condition)
    results, branches = [], {}
    for side, taken in (("then_branch", condition), ("else_branch", ~condition)):
        with g.scope(g.pool, taken):
            results.append(grown(g))
            branches[side] = graph_text(g, [], [results[-1].name])
    dims = None
    if results[0].rank == results[1].rank:
        dims = [where(condition, *pair) for pair in zip(results[0].dims, results[1].dims, strict=True)]
    else:
        need(g.chance(0.3))
    g.node("If", [name], dims, dtype="float", **branches)


def advance(g, state, axis, trips, step):
    """Writes the next value of a loop's state. Gives its name, and the size of `axis` after `trips` steps."""
    size = state[axis]
    match g.between(0, 5):
        case 0:
            return g.emit("Neg", state), size
        case 1:
            return g.emit("Concat", state, state, axis=axis), each(lambda n, k: n * 2 ** max(k, 0), size, trips)
        case 2:
            return g.emit("Slice", state, starts=[1], ends=[2**31], axes=[axis]), most(size - trips, 0)
        case 3:
            name = g.emit("Slice", state, starts=[0], ends=[2**31], axes=[axis], steps=[2])
            return name, each(lambda n, k: -(-n // 2 ** max(k, 0)), size, trips)
        case 4:
            # The growth differs from step to step.
            count = Size((0,) * len(g.bindings), "named", (g.emit("Unsqueeze", step, axes=[0]),))
            name = g.emit("Concat", state, g.emit("ConstantOfShape", state.but(axis, count)), axis=axis)
            return name, size + trips * (trips - 1) // 2
        case _:
            more = g.dim()
            return g.emit("Concat", state, g.tensor(state.but(axis, more)), axis=axis), size + trips * more


def loop(g):
    need(g.opset >= 11)
    x, limit = g.floats(1, 3), size_of(g.pick(g.between(0, 3), 40, g.size(1), g.size(0)))
    axis, stop = g.axis(x.rank), g.size(0) if g.chance(0.3) else None
    trips = most(limit, 0) if stop is None else least(most(limit, 0), stop + 1)
    need(max(trips.values) <= 40)
    step, going, state = g.name(), g.name(), Value(g.name(), "float", x.dims, keep_symbols=False)
    with g.scope(g.pool, trips > 0):
        hides, g.hides_sizes = g.hides_sizes, False
        try:
            goes_on = g.emit("Identity", going) if stop is None else g.emit("Less", step, stop)
            following, size = advance(g, state, axis, trips, step)
        finally:
            g.hides_sizes = hides
        if size is state[axis]:
            g.pool.append(state)
        stacked = [grown(g)] if g.chance(0.6) else []
        parameters = [f"int64 {step}", f"bool {going}", declared(state)]
        body = graph_text(g, parameters, [goes_on, following, *(each.name for each in stacked)])
    if stacked:
        g.departs(Departure.NO_ITERATION, equal(trips, 0))
    shapes = [x.but(axis, size), *([trips, *each.dims] for each in stacked)]
    starts = g.literal("bool", [1], ()) if stop is not None or g.chance(0.5) else None
    g.node("Loop", [limit, starts, x], *shapes, dtype="float", body=body)


def collect(g):
    """A loop that appends to a sequence, or counts."""
    need(g.opset >= 13)
    limit = size_of(g.pick(g.between(1, 3), g.size(1), g.size(0)))
    need(max(limit.values) <= 20)
    trips, (step, going, state) = most(limit, 0), (g.name() for _ in range(3))
    counts, amount = g.chance(0.4), g.size(0)
    with g.scope(g.pool, trips > 0):
        if counts:
            kind, following = "int64[1]", g.emit("Add", state, [amount])
        else:
            item = grown(g)
            kind, following = "seq(float[])", g.emit("SequenceInsert", state, item)
        parameters = [f"int64 {step}", f"bool {going}", f"{kind} {state}"]
        body = graph_text(g, parameters, [g.emit("Identity", going), following])
    first = g.vector([1]) if counts else g.emit("SequenceEmpty", observed=False)
    last = g.emit("Loop", limit, None, first, body=body, observed=counts)
    if counts:
        return g.node("ConstantOfShape", [last], [trips * amount + 1], dtype="float")
    g.require(trips > 0)
    return g.node("ConcatFromSequence", [last], [trips, *item.dims], dtype="float", axis=0, new_axis=1)


def scan(g):
    need(g.opset >= 9)
    x, first = g.floats(1, 4), g.floats(0, 3)
    axis = g.axis(x.rank)
    scanned, axes = [x], [axis]
    if g.chance(0.4):
        scanned.append(g.tensor([g.tied(x[axis]), g.dim()]))
        axes.append(0)
    violating, g.violating = g.violating, []
    shapes = [first.dims, *(each.but(axis) for each, axis in zip(scanned, axes, strict=True))]
    parameters = [Value(g.name(), "float", dims) for dims in shapes]
    with g.scope([*g.pool, *parameters], x[axis] > 0):
        item = grown(g)
        body = graph_text(g, map(declared, parameters), [g.emit("Neg", parameters[0]), declared(item)])
    g.violating = violating
    g.crashes_if_empty(*scanned, item)
    place, dims = g.axis(item.rank + 1), list(item.dims)
    dims.insert(place % (item.rank + 1), x[axis])
    named = {"num_scan_inputs": len(scanned), "scan_input_axes": axes, "scan_output_axes": [place]}
    g.node("Scan", [first, *scanned], first.dims, dims, body=body, **named)


def define(g, parameters, result, attributes=""):
    name = f"F{g.name()}"
    header = f'<domain: "local", opset_import: ["" : {g.opset}, {OTHER_DOMAINS}]>'
    g.functions.append(
        f"{header}\n{name}{attributes}({', '.join(parameters)}) => ({result}) {{ {'  '.join(g.lines)} }}"
    )
    return f"local.{name}"


def call(g, function, operands, dims, **attributes):
    g.write(function, [x.name for x in operands], [name := g.name()], attributes)
    g.observed.append(name)
    g.pool.append(Value(name, "float", dims))
    g.limit(g.pool[-1].dims)
    g.ops.append("function")


def function(g):
    need(g.opset >= 13)
    operands = [g.floats() for _ in range(g.pick(1, 2))]
    parameters = [Value(g.name(), "float", x.dims, keep_symbols=False) for x in operands]
    with g.scope(parameters, function=True):
        result = grown(g)
        name = define(g, [x.name for x in parameters], result.name)
    call(g, name, operands, result.dims)


def generic_function(g):
    """One function with an attribute, called on different tensors."""
    need(g.opset >= 13)
    with g.scope([], function=True):
        g.lines.append("twice = Concat<axis: int = @at>(x, x)  y = Flatten<axis: int = @at>(twice)")
        name = define(g, ["x"], "y", "<at>")
    for _ in range(2):
        x = g.floats(1)
        axis = g.axis(x.rank)
        call(g, name, [x], [product(x[:axis]), product(x[axis:]) * 2], at=axis)


ALL = [choose, choose, choose, loop, loop, collect, scan, function, generic_function]
