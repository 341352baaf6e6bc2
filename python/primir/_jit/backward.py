"""Traces a function as a sub-graph, and calls the graph of its gradients in its place."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from primir._base import dtype as dtypes
from primir._base.errors import DTypeError, ShapeError, UsageError
from primir._native import Node
from primir._tensors.apply import apply, as_tensor, truncated
from primir._tensors.discrete import is_discrete
from primir._tensors.modes import changed_modes, modes
from primir._tensors.parameter import Parameter
from primir._tensors.tensor import Tensor
from primir._tensors.twins import Twins
from primir._tracing import trees
from primir._tracing.calls import prepared
from primir._tracing.control import Carrier, changed_in
from primir._tracing.size import Symbolic, require
from primir._tracing.trace import Scope, Trace, current


class Differentiated(NamedTuple):
    result: Any
    by_position: list[Any]
    """Each has the structure of its argument."""
    by_weight: list[Tensor]


class _Variables:
    """The inputs of the sub-graph, and the values outside that they stand for."""

    def __init__(self, trace: Trace) -> None:
        self.trace, self.scope = trace, Scope(trace, trace.scope, "forward")
        self.outside: list[Node] = []
        self.of_weights: dict[int, int] = {}
        self.stand_ins: dict[int, tuple[Tensor, Tensor, Node]] = {}
        self.twins: Twins = modes.twins or Twins(trace)

    def add(self, value: Tensor) -> int:
        """Its position. A parameter has only one, since the function may also reach it by other ways."""
        if id(value) in self.of_weights:
            return self.of_weights[id(value)]
        position, node = len(self.outside), self._input(value)
        if is_discrete(node.dtype):  # Its gradient is that of the next input.
            self.twins.tie(node, self._input(as_tensor(value, dtypes.float64)))
        if isinstance(value, Parameter):
            self.of_weights[id(value)] = position
            self.scope.changes[id(value)] = value, node
        self.stand_ins[position] = (
            value,
            value if isinstance(value, Parameter) else Tensor._of_node(self.scope, node),
            node,
        )
        return position

    def _input(self, value: Tensor) -> Node:
        self.outside.append(value._node_in(self.trace))
        return self.scope.draft.add_input("", value.dtype.name, self.trace.scope.draft.shape(self.outside[-1]))

    def changed(self) -> list[tuple[Any, Any]]:
        """The tensors from outside that the function has assigned to, and what stands for each inside."""
        untouched = {id(inner): node for _, inner, node in self.stand_ins.values()}
        assigned = {key for key, (_, node) in self.scope.changes.items() if node is not untouched.get(key)}
        direct = [(x, x) for key, x in changed_in([self.scope], self.trace.scope).items() if key in assigned]
        return direct + [
            (x, inner) for x, inner, _ in self.stand_ins.values() if inner is not x and id(inner) in assigned
        ]


def is_left_out(argument: object) -> bool:
    """Whether it is a container that has no gradient. In MindSpore only those that vary in a graph have one."""
    if trees.children(argument) is None:
        return False
    tensors = [leaf for leaf in trees.leaves(argument) if isinstance(leaf, Tensor)]
    if not current.rebinds or (trace := current.trace) is None:
        return not (current.rebinds and tensors)
    constants = [node for i, node in enumerate(trace.inputs) if i in modes.constant_inputs]
    return all(not x._is_traced() or x._node in constants for x in tensors)


def tensor_positions(args: Sequence[object]) -> list[int]:
    is_wanted = (isinstance(x, Tensor) or (trees.children(x) is not None and not is_left_out(x)) for x in args)
    return [i for i, wanted in enumerate(is_wanted) if wanted]


def tensor_argument(position: int, leaf: object) -> Tensor:
    if not isinstance(leaf, Tensor):
        raise DTypeError(f"argument {position} must be a Tensor to have a gradient, but is {type(leaf).__name__}")
    return leaf


def _zeros_like(trace: Trace, frozen: Parameter) -> Tensor:
    frozen._node_in(trace)  # So that a compiled graph notices when it is no longer frozen.
    return apply("onnx.Expand", Tensor(0, frozen.dtype), frozen.shape)


def seeded_outputs(result: Any, has_aux: bool) -> dict[int, Tensor]:
    """By their positions among the leaves."""
    if has_aux and not (isinstance(result, tuple | list) and len(result) > 1):
        raise UsageError("with has_aux, the function must return more than one result")
    outputs = {i: x for i, x in enumerate(trees.leaves(result[0] if has_aux else result)) if isinstance(x, Tensor)}
    if not outputs:
        raise DTypeError(f"the function to differentiate must return a Tensor, not {type(result).__name__}")
    return outputs


def check_seeds(seeds: Any, result: object, outputs: list[Tensor], has_aux: bool) -> list[Any]:
    """Gives the one for each output."""
    if has_aux and isinstance(seeds, tuple | list) and len(trees.leaves(seeds)) == len(trees.leaves(result)):
        seeds = seeds[0]
    given = [seed for seed in trees.leaves(seeds) if seed is not None]
    if len(given) != len(outputs):
        raise ShapeError(f"the function gives {len(outputs)} tensors, but there are sensitivities for {len(given)}")
    for seed, output in zip(map(as_tensor, given), outputs, strict=True):
        message = f"the sensitivity of a result of {output._type_text()} is {seed._type_text()}"
        require(seed.ndim == output.ndim, message)
        for size, wanted in zip(seed.shape, output.shape, strict=True):
            require(size == wanted, message)
    return [as_tensor(seed) for seed in given] if current.trace is None else given


def differentiate(
    trace: Trace,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    *,
    positions: Sequence[int],
    weights: Sequence[Parameter],
    has_aux: bool,
    seeds: Any = None,
    keeps_effects: bool = True,
) -> Differentiated:
    """Without `seeds`, it differentiates the sum of the results, or under `has_aux` that of the first."""
    outer, place = trace.scope, trace.place("grad")
    variables = _Variables(trace)
    args = list(args)
    for position in positions:
        if position >= len(args):
            raise UsageError(f"grad_position is {position}, but the function is given {len(args)} arguments")
    slots = {i: trees.mapped(lambda x, i=i: variables.add(tensor_argument(i, x)), args[i]) for i in positions}  # type: ignore[misc]
    for i, slot in slots.items():
        args[i] = trees.mapped(lambda position: variables.stand_ins[position][1], slot)
    weight_slots = [variables.add(weight) if weight.requires_grad else None for weight in weights]

    twins = variables.twins
    repeats: list[Callable[[], object]] = []
    with (
        trace.inside(variables.scope),
        changed_modes(stops_gradients=False, twins=twins, repeats=(variables.scope, repeats)),
    ):
        trace.gradient_depth += 1
        try:
            result = prepared(function)(*args, **kwargs)
            leaves, outputs = trees.leaves(result), seeded_outputs(result, has_aux)
            # A seed reaches integers by way of floats, which are further results.
            discrete = {i: x._node_in(trace) for i, x in outputs.items() if is_discrete(x.dtype.name)}
            reals = {i: real for i, node in discrete.items() if (real := twins.as_float(node, "float64"))}
        finally:
            trace.gradient_depth -= 1
        twins.check()
        for repeat in reversed(repeats):
            repeat()
        carriers = {i: Carrier(x, x) for i, x in enumerate(leaves) if isinstance(x, Tensor | Symbolic)}
        nodes = [carrier.node(trace, leaves[i]) for i, carrier in carriers.items()]
        seeded = {k: outputs[i] for k, i in enumerate(carriers) if i in outputs}
        # The results have their sizes only in here.
        seeds = [] if seeds is None else check_seeds(seeds, result, list(seeded.values()), has_aux)
    changed = variables.changed() if keeps_effects else []
    with trace.inside(variables.scope):
        nodes += [inner._node_in(trace) for _, inner in changed]
        variables.scope.draft.give([*nodes, *reals.values()])
    if modes.twins is not None:
        twins.lose_track_of(*nodes)

    fitted = {i: as_tensor(seed, outputs[i].dtype) for i, seed in zip(outputs, seeds, strict=False)}
    of_reals = [as_tensor(fitted[i], dtypes.float64) for i in reals if fitted]
    seed_nodes = [seed._node_in(trace) for seed in (*fitted.values(), *of_reals)]
    ends = [*seeded, *range(len(nodes), len(nodes) + len(reals))]
    given = iter(outer.draft.call_with_gradients(variables.scope.draft, variables.outside, ends, seed_nodes, place))
    for i, carrier in carriers.items():
        leaves[i] = carrier.value(trace, next(given), ())
    for tensor, _ in changed:
        tensor._become(Tensor._of_node(outer, next(given)))
    gradients = list(given)[len(reals) :]

    def gradient(position: int) -> Tensor:
        variable, _, node = variables.stand_ins[position]
        found = Tensor._of_node(outer, gradients[position])
        if dtype := twins.gradient_dtype(node):
            found = truncated(Tensor._of_node(outer, gradients[position + 1]), dtypes.pytype_to_dtype(dtype))
        for hook in variable._hooks or ():
            found = other if (other := prepared(hook)(found)) is not None else found
        return found

    by_position = [trees.mapped(gradient, slots[i]) for i in positions]
    by_weight = [
        _zeros_like(trace, x) if slot is None else gradient(slot) for x, slot in zip(weights, weight_slots, strict=True)
    ]
    return Differentiated(trees.with_leaves(result, leaves), by_position, by_weight)
