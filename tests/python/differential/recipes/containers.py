"""Sequences, optionals and strings. A container is seen through the tensors that are taken out of it."""

from tests.python.differential.sizes import Value, ceil_div, constant, equal, least, where
from tests.python.differential.writer import Raw, code_of, need


def take_length(g, sequence, length):
    name = g.emit("Unsqueeze", g.emit("SequenceLength", sequence), axes=[0])
    g.node("ConstantOfShape", [name], [length], dtype="float")


def listed(g):
    """A sequence of a known number of tensors, which differ on one axis at most."""
    x = g.floats(1, 4)
    axis = g.axis(x.rank)

    def item():
        return x if g.chance(0.4) else g.tensor(x.but(axis, g.dim()))

    items = [item() for _ in range(g.between(0, 3))]
    sequence = g.emit("SequenceConstruct" if items else "SequenceEmpty", *items, observed=False)
    for _ in range(g.between(0 if items else 1, 2)):
        if len(items) > 1 and g.chance(0.4):
            position = g.pick(None, g.between(-len(items), len(items) - 1))
            sequence = g.emit("SequenceErase", sequence, position, observed=False)
            items.pop(-1 if position is None else position)
        else:
            position, new = g.pick(None, g.between(-len(items), len(items))), item()
            sequence = g.emit("SequenceInsert", sequence, new, position, observed=False)
            items.insert(len(items) if position is None else position, new)
    if g.has("SequenceMap") and g.chance(0.25):
        inner, result = g.name(), g.name()
        body = f"each (float[{','.join('?' * x.rank)}] {inner}) => (float[] {result})"
        body += f" {{ {result} = Concat<axis = {axis}>({inner}, {inner}) }}"
        sequence = g.emit("SequenceMap", sequence, body=Raw(body), observed=False)
        items = [Value("", "float", each.but(axis, each[axis] * 2)) for each in items]
    match g.between(0, 3):
        case 0:
            take_length(g, sequence, len(items))
        case 1:
            total = sum(each[axis] for each in items)
            g.node("ConcatFromSequence", [sequence], x.but(axis, total), dtype="float", axis=axis)
        case _:
            position = g.pick(g.size(1), constant(g.between(-len(items), len(items) - 1)))
            g.require((position < len(items)) & (position >= -len(items)))
            size = items[0][axis]
            for i, each in enumerate(items):
                size = where(equal(position % len(items), i), each[axis], size)
            g.node("SequenceAt", [sequence, position], x.but(axis, size), dtype="float")


def pieces(g):
    """A sequence whose length is a size."""
    x = g.floats(1, 4)
    axis, chunk = g.axis(x.rank), g.pick(None, None, 1, 2, 3)
    keep = g.pick(0, 1) if chunk is None else 1
    sequence = g.emit("SplitToSequence", x, chunk, axis=axis, keepdims=keep, observed=False)
    length = ceil_div(x[axis], chunk or 1)
    match g.between(0, 2):
        case 0:
            take_length(g, sequence, length)
        case 1:
            g.require(length > 0)
            new = {"new_axis": 1 - keep, "axis": axis}
            g.node("ConcatFromSequence", [sequence], x.dims, dtype="float", **new)
        case _:
            position = g.pick(0, 1, -1, -2)
            g.require((length > position) & (length >= -position))
            size = least(x[axis] - position % length * (chunk or 1), chunk or 1)
            g.node("SequenceAt", [sequence, position], x.but(axis, *[size] * keep), dtype="float")


def optional(g):
    x = g.floats()
    held = g.emit("Optional", x, observed=False) if g.opset < 18 or g.chance(0.7) else x
    if g.chance(0.3):
        return g.node("OptionalHasElement", [held], [], dtype="bool")
    return g.node("OptionalGetElement", [held], x.dims, dtype="float")


def strings(g):
    need(g.opset >= 10)
    x = g.tensor(g.value(1, 2).dims, "string")
    match g.between(0, 5):
        case 0:
            other = g.tensor(g.broadcastable(x.dims), "string")
            g.node("StringConcat", [x, other], g.broadcast(x.dims, other.dims))
        case 1:
            g.node("RegexFullMatch", [x], x.dims, dtype="bool", pattern="a.*")
        case 2:
            g.node("StringSplit", [x], None, x.dims, dtype=("string", "int64"), maxsplit=g.pick(None, 1))
        case 3:
            need(x.rank == 1)
            g.node("StringNormalizer", [x], None, stopwords=g.pick(None, ["a b"], ["c"]), locale="C")
        case 4:
            g.node("Cast", [y := g.floats()], y.dims, dtype="string", to=code_of("string"))
        case _:
            grams = {"ngram_counts": [0], "ngram_indexes": [0, 2], "pool_strings": ["a b", "c"], "mode": "TF"}
            lengths = {"min_gram_length": 1, "max_gram_length": 1, "max_skip_count": 0}
            g.node("TfIdfVectorizer", [x], [*x[:-1], 3], dtype="float", **grams, **lengths)


ALL = [listed, listed, pieces, pieces, optional, strings]
