"""Each recipe adds a node to a `Builder`, with the operands that it needs. It states the conditions and the shapes
that the specification gives, and knows nothing of primir."""

from tests.python.differential.recipes import (
    containers,
    control,
    elementwise,
    folding,
    indexing,
    layers,
    movement,
    other_domains,
    sampling,
    windows,
)

FAMILIES = (elementwise, movement, indexing, windows, layers, sampling, other_domains)
STRAIGHT = [recipe for family in FAMILIES for recipe in family.ALL]
ALL = [*STRAIGHT, *containers.ALL, *control.ALL, *folding.ALL]
