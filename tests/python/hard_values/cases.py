"""Turns the name of a source and a seed into a model with hard values. Nothing here asks primir."""

import copy
import functools
import random
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.python.differential.builder import Builder
from tests.python.differential.cases import OPSETS
from tests.python.differential.recipes import elementwise, indexing, layers, movement, windows
from tests.python.hard_values.latitude import WITHOUT_DTYPES, WITHOUT_REFERENCE
from tests.python.hard_values.layers import LAYERS
from tests.python.hard_values.operands import data_names, nodes_of, ports_of, schema_of
from tests.python.hard_values.values import FLOAT_KINDS, FLOATS, INTEGERS, hardened, is_float, is_integer, whole
from tests.python.ops.models import make_model
from tests.python.ops.samples import SAMPLES
from tests.python.runtime.graphs import Graph

RECIPES = [
    recipe
    for family in (elementwise, elementwise, movement, indexing, windows, layers)
    for recipe in family.ALL
    if recipe is not elementwise.random
]
ONNX_NAMES = {"float32": "float", "float64": "double"}
DRAWING = ("Random", "Bernoulli", "Multinomial")


@dataclass
class Case:
    title: str
    model: onnx.ModelProto
    feed: dict


def converted(array, dtype):
    if dtype in INTEGERS:
        array = np.round(array) if is_float(array) else array
        array = np.abs(array) if dtype.startswith("u") else array
    return np.asarray(array).astype(dtype)


def retyped(case, names, dtype):
    model = copy.deepcopy(case.model)
    for value in model.graph.input:
        if value.name in names:
            value.type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    for tensor in model.graph.initializer:
        if tensor.name in names:
            tensor.CopyFrom(numpy_helper.from_array(converted(numpy_helper.to_array(tensor), dtype), tensor.name))
    feed = {name: converted(x, dtype) if name in names else x for name, x in case.feed.items()}
    return Case(f"{case.title} in {dtype}", model, feed)


def arrays_of(case):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in case.model.graph.initializer} | case.feed


def schemas_allow(model):
    try:
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except onnx.shape_inference.InferenceError:
        return False
    return True


def retypings(sample, case):
    """The operands of each type variable, and all floats together, in each dtype that the schemas allow."""
    arrays, data = arrays_of(case), data_names(case.model)
    groups = {}
    for name, port in ports_of(sample.node, sample.opset):
        groups.setdefault(port.type_str, set()).add(name)
    constraints = schema_of(sample.node, sample.opset).type_constraints
    allowed = {each.type_param_str: str(each.allowed_type_strs) for each in constraints}
    wanted = [
        (frozenset(names), dtype)
        for variable, names in groups.items()
        for dtype in (*FLOATS, *INTEGERS)
        if names <= arrays.keys() and names & data
        if f"({ONNX_NAMES.get(dtype, dtype)})" in allowed.get(variable, "")
        # A scale would round to 0.
        if dtype in FLOATS or not any("scale" in name for name in names)
    ]
    wanted += [(frozenset(name for name in data if arrays[name].dtype == np.float32), dtype) for dtype in FLOATS]
    for names, dtype in dict.fromkeys(wanted):
        if any(sample.node.op_type == op and part in dtype for op, part in WITHOUT_DTYPES):
            continue
        if any(arrays[name].dtype != dtype for name in names) and schemas_allow(retyped(case, names, dtype).model):
            yield names, dtype


def sample_at(sample, binding):
    return Case(sample.id, sample.model, sample.feed(binding))


@functools.cache
def sample_variants():
    variants = []
    for sample in SAMPLES:
        case = sample_at(sample, sample.bindings[0])
        left_out = sample.node.op_type.startswith(DRAWING) or any(text in sample.body for text in WITHOUT_REFERENCE)
        if data_names(sample.model) and not left_out:
            # Most models are in float32, so that comes twice.
            variants += [(sample, (), None)] * 2 + [(sample, *each) for each in retypings(sample, case)]
    return variants


def from_samples(seed, rng):
    sample, names, dtype = sample_variants()[seed % len(sample_variants())]
    case = sample_at(sample, sample.bindings[rng.integers(min(len(sample.bindings), 2))])
    return case, retyped(case, names, dtype) if names else case


def from_layers(seed, rng):
    layer = LAYERS[seed % len(LAYERS)]
    model = make_model(layer.inputs, layer.body)
    for name, _, sizes in (weight.partition(":") for weight in layer.weights.split()):
        values = rng.uniform(*((0.5, 2) if name == "variance" else (-0.5, 0.5)), list(map(int, sizes.split(","))))
        model.graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
    feed = {}
    for value in model.graph.input:
        numbers = rng.standard_normal([dim.dim_value for dim in value.type.tensor_type.shape.dim], np.float32)
        feed[value.name] = numbers > -1 if value.type.tensor_type.elem_type == onnx.TensorProto.BOOL else numbers
    case = Case(" ".join(layer.body.split()), model, feed)
    floats = {name for name, x in arrays_of(case).items() if x.dtype == np.float32}
    return case, retyped(case, floats, str(rng.choice(layer.dtypes)))


def from_graphs(seed, rng):
    graph = Graph(seed)
    case = Case("a graph of layouts", graph.model, graph.feeds[rng.choice([0, 3])])
    return case, case


def from_recipes(seed, rng):
    choices = random.Random(seed)
    g = Builder(choices, choices.choice(OPSETS), RECIPES)
    g.pool.append(g.input([g.pick(*g.symbols), *(g.dim() for _ in range(g.between(0, 2)))]))
    g.grow(g.between(2, 5))
    case = Case(" ".join(g.ops), onnx.parser.parse_model(g.text()), {name: feeds[0] for name, _, feeds in g.inputs})
    # The generator fills its inputs with ones.
    for name in sorted(data_names(case.model) & case.feed.keys()):
        if is_float(x := case.feed[name]):
            case.feed[name] = np.asarray(rng.uniform(0.25, 2, x.shape)).astype(x.dtype)
    return case, case


SOURCES = {"samples": from_samples, "layers": from_layers, "graphs": from_graphs, "recipes": from_recipes}


def with_hard_values(case, kind, rng):
    """Some inputs get the values, and now and then the weights. Some or all inputs may become constants."""
    arrays, model = arrays_of(case), copy.deepcopy(case.model)
    data = data_names(model)
    inputs = [name for name in case.feed if name in data]
    weights = [name for name in arrays if name in data and name not in inputs and arrays[name].size > 1]
    chosen = [name for name in inputs if kind is whole or rng.random() < 0.5] or inputs[:1]
    chosen += [name for name in weights if kind is whole or not inputs or rng.random() < 0.1]
    for name in chosen:
        arrays[name] = hardened(rng, arrays[name], kind)
    for node in nodes_of(model.graph):
        if node.op_type in ("Div", "Mod") and node.input[1] in chosen and is_integer(y := arrays[node.input[1]]):
            arrays[node.input[1]] = np.where(y == 0, y.dtype.type(1), y)
    fed = list(case.feed)[: rng.choice([0, 1, len(case.feed), len(case.feed)])]
    # Only data becomes constant, so that the sizes that were open stay so.
    fed += [name for name in case.feed if name not in data and name not in fed]
    kept = [value for value in case.model.graph.input if value.name in fed]
    model.graph.ClearField("input")
    model.graph.ClearField("initializer")
    model.graph.input.extend(kept)
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in arrays.items() if name not in fed)
    return Case(f"{case.title}, {kind.__name__}", model, {name: arrays[name] for name in fed})


def seeds_of(source, round_number):
    count = (
        len(sample_variants()) if source == "samples" else {"layers": 4 * len(LAYERS), "graphs": 60}.get(source, 500)
    )
    return range(round_number * count, (round_number + 1) * count)


def case_of(source, seed):
    """A case with ordinary values, on which the reference can be tried, and the one with hard values."""
    rng = np.random.default_rng([seed, list(SOURCES).index(source)])
    ordinary, typed = SOURCES[source](seed, rng)
    # Each round over a list gives every entry its next kind.
    period = len(seeds_of(source, 0))
    return ordinary, with_hard_values(typed, FLOAT_KINDS[sum(divmod(seed, period)) % len(FLOAT_KINDS)], rng)
