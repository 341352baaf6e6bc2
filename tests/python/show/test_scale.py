"""The work of `show`, counted in Python's calls, grows in step with the model."""

import cProfile
import pstats

import pytest

from primir._driver.loading import load
from primir._show.costs import Costs
from primir._show.flow import flow_of
from primir._show.tables import cost_table, costs_as_json, totals
from tests.python.formats.models import parse


def wide(count):
    parts = ", ".join(f"part{i}" for i in range(count))
    return f"(float[n, {count}] x) => (y) {{ {parts} = Split <axis = 1, num_outputs = {count}> (x) y = Sum({parts}) }}"


def with_symbols(count):
    inputs, outputs, nodes = zip(
        *((f"float[n{i}, 4] x{i}", f"y{i}", f"y{i} = Neg(x{i})") for i in range(count)), strict=True
    )
    return f"({', '.join(inputs)}) => ({', '.join(outputs)}) {{ {' '.join(nodes)} }}"


def costs_of(graph):
    return Costs(flow_of(load(parse(graph), ()).checked))


def calls_to_show(graph):
    with cProfile.Profile() as profile:
        costs = costs_of(graph)
        cost_table(costs, None, True)
        totals(costs)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize("graph", [wide, with_symbols])
def test_eight_times_the_size_is_eight_times_the_work(graph):
    assert calls_to_show(graph(400)) < 12 * calls_to_show(graph(50))


def test_the_results_of_a_split_count_once():
    costs = costs_as_json(costs_of(wide(3)))
    assert [(item["op"], item["peak_bytes"]) for item in costs["items"]] == [("Split", "24*n"), ("Sum", "28*n")]


def test_a_row_starts_as_the_whole_formula_does():
    costs = costs_of(with_symbols(60))
    shown = cost_table(costs, None, True)[-1].split("  ")[-1]
    assert shown.endswith(" ...")
    assert costs_as_json(costs)["items"][-1]["peak_bytes"].startswith(shown.removesuffix("..."))
