from tests.python.simplify.generated import judge_range

GRAPHS = 600


def test_generated_graphs_keep_their_results_and_settle_at_once():
    tally = judge_range(range(GRAPHS))
    counts = tally.counts
    assert tally.faults == {}
    assert counts["simplified"] > 0.5 * GRAPHS
    assert counts["as a function"] > 0.05 * GRAPHS
    assert counts["runs with a size of 0"] > 0.2 * GRAPHS
    assert counts["nodes after"] < 0.8 * counts["nodes before"]
