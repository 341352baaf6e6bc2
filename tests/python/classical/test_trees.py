"""Ensembles of decision trees."""

import collections
import itertools

import numpy as np
import onnx
import pytest
from scipy import special

import primir
from tests.python.classical.nodes import DTYPES, TRANSFORMS, Node, floats, tensor

MODES = [f"BRANCH_{name}" for name in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")]
AGGREGATES = ["AVERAGE", "SUM", "MIN", "MAX"]
FEATURES = 5
SPLITS = [-np.inf, -1.0, 0.0, 0.5, 1.0, 2.0, np.inf, np.nan]


def table(dtype=np.float32, rows=70):
    """Many of its elements are equal to a threshold."""
    choices = [*SPLITS, -0.0, 0.25, 1e-40] if np.dtype(dtype).kind == "f" else [-2, -1, 0, 1, 2]
    return np.random.default_rng(1).choice(choices, (rows, FEATURES)).astype(dtype)


def forest(prefix, votes, trees=11, seed=0):
    """Lopsided trees of many depths. `votes(random)` gives a leaf's pairs of a target and a weight."""
    random = np.random.default_rng(seed)
    lists = collections.defaultdict(list)
    for tree in range(trees):
        depths, node = [0], 0
        while node < len(depths):
            is_leaf = depths[node] >= tree or (node > 0 and random.random() < 0.35)
            entry = {
                "treeids": 3 * tree,
                "nodeids": node,
                "modes": "LEAF" if is_leaf else str(random.choice(MODES)),
                "featureids": 0 if is_leaf else int(random.integers(FEATURES)),
                "values": float(random.choice(SPLITS)),
                "truenodeids": 0 if is_leaf else len(depths),
                "falsenodeids": 0 if is_leaf else len(depths) + 1,
                "missing_value_tracks_true": int(random.integers(2)),
            }
            for key, value in entry.items():
                lists[f"nodes_{key}"].append(value)
            for target, weight in votes(random) if is_leaf else ():
                for key, value in {"treeids": 3 * tree, "nodeids": node, "ids": target, "weights": weight}.items():
                    lists[f"{prefix}_{key}"].append(value)
            depths += [] if is_leaf else [depths[node] + 1] * 2
            node += 1
    return dict(lists)


def one_of(targets, low=-1.0, high=1.0):
    return lambda random: [(int(random.integers(targets)), random.uniform(low, high))]


def each_of(targets, low=-1.0, high=1.0):
    return lambda random: [(target, random.uniform(low, high)) for target in range(targets)]


def stump(prefix="target", votes=((1, 0, 0.2), (2, 0, 0.7)), **changed):
    nodes, targets, weights = map(list, zip(*votes, strict=True))
    return {
        "nodes_treeids": [0] * 3,
        "nodes_nodeids": [0, 1, 2],
        "nodes_featureids": [0] * 3,
        "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
        "nodes_values": [0.5, 0, 0],
        "nodes_truenodeids": [1, 0, 0],
        "nodes_falsenodeids": [2, 0, 0],
        f"{prefix}_treeids": [0] * len(votes),
        f"{prefix}_nodeids": nodes,
        f"{prefix}_ids": targets,
        f"{prefix}_weights": weights,
    } | changed


def by_position(dtype, seed=0, shares=False, branches=60, leaves=25, targets=3):
    """Four trees. If they share nodes, they have no sets, which ONNX's evaluator reads in the order of its walk."""
    random = np.random.default_rng(seed)
    modes = random.integers(6 if shares else 7, size=branches)
    attributes = {
        "n_targets": targets,
        "tree_roots": [0, 1, 2, 3],
        "nodes_modes": tensor(modes, "u1"),
        "nodes_featureids": random.integers(FEATURES, size=branches).tolist(),
        "nodes_splits": tensor(random.choice(SPLITS[:-1], branches), dtype),
        "nodes_missing_value_tracks_true": random.integers(2, size=branches).tolist(),
        "membership_values": tensor(
            [x for _ in range(sum(modes == 6)) for x in [*random.choice(4, 2, False), np.nan]], dtype
        ),
        "leaf_targetids": random.integers(targets, size=leaves).tolist(),
        "leaf_weights": tensor(random.normal(size=leaves), dtype),
    }
    for side, first in (("true", 4), ("false", 5)):
        children = [i + int(random.integers(1, 15)) if shares else 2 * i + first for i in range(branches)]
        attributes[f"nodes_{side}leafs"] = [int(child >= branches) for child in children]
        attributes[f"nodes_{side}nodeids"] = [child % leaves if child >= branches else child for child in children]
    return attributes


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("aggregate", AGGREGATES)
@pytest.mark.parametrize(
    ("targets", "votes", "has_base"), [(1, one_of(1), True), (9, one_of(9), False), (3, each_of(3), True)]
)
def test_regressor(targets, votes, has_base, aggregate, dtype):
    trees = forest("target", votes) | ({"base_values": np.linspace(1, 2, targets).tolist()} if has_base else {})
    Node(
        "TreeEnsembleRegressor", table(dtype), n_targets=targets, aggregate_function=aggregate, **trees
    ).agrees_with_runtime()


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("votes", [one_of(4, 0.01, 0.08), each_of(4, 0.01, 0.04)])
def test_transforms(votes, transform):
    Node(
        "TreeEnsembleRegressor", table(), n_targets=4, post_transform=transform, **forest("target", votes)
    ).agrees_with_runtime()
    trees = forest("class", votes) | {"classlabels_strings": [*"abcd"]}
    Node("TreeEnsembleClassifier", table(), post_transform=transform, **trees).agrees_with_runtime()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("votes", "more"),
    [
        (one_of(1, 0, 0.09), {}),
        (one_of(1), {}),
        (one_of(1), {"post_transform": "LOGISTIC"}),
        (one_of(1), {"post_transform": "LOGISTIC", "base_values": [0.3]}),
        (lambda random: [(1, random.uniform(-1, 1))], {"post_transform": "LOGISTIC"}),
        (lambda random: [(1, random.uniform(0, 0.09))], {}),
    ],
)
def test_one_score_decides_between_two_classes(votes, more, dtype):
    trees = forest("class", votes)
    Node("TreeEnsembleClassifier", table(dtype), classlabels_int64s=[5, 7], **trees, **more).agrees_with_runtime()


@pytest.mark.parametrize("threads", [1, 3])
def test_many_rows_are_split_into_blocks_and_among_threads(threads):
    trees = forest("class", one_of(3), trees=14) | {"classlabels_int64s": [4, 5, 6], "base_values": [0.1, 0.2, 0.3]}
    Node("TreeEnsembleClassifier", table(rows=10_001), **trees).agrees_with_runtime(threads=threads)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("aggregate", "seed"), [*itertools.product(range(4), range(2))])
def test_trees_by_position_with_sets(aggregate, seed, dtype):
    node = Node("TreeEnsemble", table(dtype), ml=5, aggregate_function=aggregate, **by_position(dtype, seed))
    node.agrees_with_runtime()


def test_trees_that_share_nodes():
    Node("TreeEnsemble", table(), ml=5, **by_position(np.float32, shares=True)).agrees_with_reference()


def test_float16_gives_what_float32_does():
    x = table(np.float16)
    (wide,) = Node("TreeEnsemble", x.astype("f"), ml=5, **by_position(np.float32)).run()
    (narrow,) = Node("TreeEnsemble", x, ml=5, **by_position(np.float16)).run()
    assert narrow.dtype == np.float16
    np.testing.assert_allclose(narrow, wide, atol=1e-2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_thresholds_keep_their_digits(dtype):
    trees = stump(nodes_values_as_tensor=tensor([0.1, 0, 0], "f8"))
    del trees["nodes_values"]
    # As float32, 0.1 is a little more.
    Node("TreeEnsembleRegressor", np.array([[0.1]], dtype), n_targets=1, **trees).gives(
        [[0.2 if dtype == np.float64 else 0.7]]
    )


def test_shapes():
    Node("TreeEnsembleRegressor", floats(1, 2), n_targets=1, **stump()).gives(floats([0.7]))
    Node("TreeEnsembleRegressor", table(rows=0), n_targets=2, **stump()).gives(np.zeros((0, 2), "f"))
    Node("TreeEnsembleRegressor", floats([0], [1]), **stump(votes=[(1, 1, 0.2)])).gives([[0, 0.2], [0, 0]])


def test_the_label_is_the_class_with_the_top_score():
    """ONNX Runtime gives the number 1 for every example of the first, and for the second contradicts its own scores."""
    x, labels = floats([0], [1]), {"classlabels_int64s": [5, 7]}
    both = stump("class", [(1, 0, 0.8), (1, 1, 0.2), (2, 0, 0.3), (2, 1, 0.7)])
    Node("TreeEnsembleClassifier", x, **labels, **both, base_values=[0.1, 0.4]).agrees_with_reference()
    for transform in ("LOGISTIC", "SOFTMAX", "PROBIT"):
        Node("TreeEnsembleClassifier", x, **labels, **stump("class"), post_transform=transform).agrees_with_reference()
    Node("TreeEnsembleClassifier", x, classlabels_int64s=[5], **stump("class")).gives([5, 5], [[0.2], [0.7]])


def test_a_tied_vote_goes_to_the_first_class_however_its_sum_is_rounded():
    ids = [*range(10)]
    trees = dict.fromkeys(
        ["nodes_nodeids", "nodes_featureids", "nodes_truenodeids", "nodes_falsenodeids", "class_nodeids", "class_ids"],
        [0] * 10,
    )
    trees |= {"nodes_treeids": ids, "class_treeids": ids, "nodes_modes": ["LEAF"] * 10, "nodes_values": [0.0] * 10}
    Node("TreeEnsembleClassifier", floats([0]), classlabels_int64s=[5, 7], class_weights=[0.1, 0.0] * 5, **trees).gives(
        [5], [[0.5, 0.5]]
    )


def test_every_vote_counts_and_the_root_may_come_later():
    x = floats([0], [1])
    Node("TreeEnsembleRegressor", x, n_targets=1, **stump(votes=[(1, 0, 1.0), (1, 0, 2.0)])).gives([[3], [0]])
    Node("TreeEnsembleRegressor", x, n_targets=1, post_transform="LOGISTIC", **stump()).gives(
        special.expit(floats([0.2], [0.7]))
    )
    Node("TreeEnsembleRegressor", x, n_targets=2, base_values=[1.0, 2.0], **stump()).agrees_with_reference()
    backwards = {key: value[::-1] for key, value in stump().items()}
    Node("TreeEnsembleRegressor", x, n_targets=1, **backwards).gives([[0.2], [0.7]])


def test_a_long_chain_whose_paths_double_at_each_step():
    count = 100_000
    following, is_last = [*range(1, count), 0], [0] * (count - 1) + [1]
    chain = {f"nodes_{side}nodeids": following for side in ("true", "false")}
    chain |= {f"nodes_{side}leafs": is_last for side in ("true", "false")}
    chain |= {
        "nodes_modes": tensor([0] * count, "u1"),
        "nodes_splits": tensor([0] * count, "f"),
        "nodes_featureids": [0] * count,
    }
    leaves = {"leaf_targetids": [0], "leaf_weights": tensor([3], "f")}
    Node("TreeEnsemble", floats([1]), ml=5, n_targets=1, tree_roots=[0], **chain, **leaves).gives([[3]])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "a tree has a cycle"),
        ({"nodes_modes": ["BRANCH_LEQ", "LEAF", "BRANCH_GT"]}, "a tree has a cycle"),
        ({"nodes_falsenodeids": [3, 0, 0]}, "nodes_falsenodeids names node 3 of tree 0, which does not exist"),
        ({"nodes_treeids": [0, 0, 1]}, "names node 2 of tree 0"),
        ({"nodes_nodeids": [0, 1, 1]}, "tree 0 has node 1 twice"),
        ({"nodes_nodeids": [0]}, "nodes_nodeids must have 3 entries, but has 1"),
        ({"nodes_values": [0.0]}, "nodes_values must have 3 entries"),
        ({"nodes_missing_value_tracks_true": [1]}, "tracks_true must have 3 entries"),
        ({"nodes_featureids": [-1, 0, 0]}, "nodes_featureids has the entry -1"),
        ({"nodes_featureids": [1, 0, 0]}, "a tree looks at feature 1"),
        ({"nodes_modes": ["BRANCH", "LEAF", "LEAF"]}, "the unknown entry 'BRANCH'"),
        ({"target_nodeids": [1, 9]}, "target_nodeids names node 9"),
        ({"target_ids": [0, 1]}, "a leaf votes for target 1, but there are only 1"),
        ({"target_ids": [0, -1]}, "target_ids has the entry -1"),
        ({"target_weights": [0.0]}, "target_weights must have 2 entries"),
        ({"base_values": [0.0, 1.0]}, "base_values must have 1 entry"),
    ],
)
def test_malformed_trees(changed, message):
    with pytest.raises(primir.ShapeError, match=message):
        Node("TreeEnsembleRegressor", floats([0]), n_targets=1, **stump(**changed)).run()


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"tree_roots": [60]}, "tree_roots has the entry 60"),
        ({"nodes_trueleafs": [0] * 60}, "a tree has a cycle"),
        ({"nodes_trueleafs": [1] * 60}, r"nodes_truenodeids has the entry \d+, which is out of range"),
        ({"nodes_falseleafs": [1]}, "nodes_falseleafs must have 60 entries"),
        ({"nodes_modes": tensor([7] * 60, "u1")}, "nodes_modes has the entry 7"),
        ({"membership_values": tensor([1], "f")}, "too few sets"),
        ({"membership_values": tensor([np.nan] * 99, "f")}, "too many sets"),
        ({"n_targets": 2}, "a leaf votes for target 2"),
        ({"aggregate_function": 4}, "aggregate_function must be from 0 to 3"),
        ({"post_transform": -1}, "post_transform must be from 0 to 4"),
    ],
)
def test_malformed_trees_by_position(changed, message):
    with pytest.raises(primir.ShapeError, match=message):
        Node("TreeEnsemble", table(), ml=5, **by_position(np.float32) | changed).run()


def test_trees_are_copied_by_an_export_and_by_simplify_but_not_converted(tmp_path):
    node = Node("TreeEnsembleRegressor", table(), n_targets=1, **forest("target", one_of(1)))
    with pytest.raises(primir.ModelError, match=r"TreeEnsembleRegressor 'y'.*can only be copied"):
        primir.export(node.model, file_name=tmp_path / "out.onnx", opset=18)
    primir.export(node.model, file_name=tmp_path / "out.onnx")
    for copy in (onnx.load(tmp_path / "out.onnx"), primir.onnx.simplify(node.model)):
        assert copy.graph.node[0].SerializeToString() == node.model.graph.node[0].SerializeToString()


def test_sets_of_any_numbers():
    """ONNX Runtime takes only whole numbers that are not negative."""
    one = {"nodes_featureids": [0], "nodes_modes": tensor([6], "u1"), "nodes_splits": tensor([np.nan], "f")}
    one |= {"nodes_truenodeids": [0], "nodes_trueleafs": [1], "nodes_falsenodeids": [1], "nodes_falseleafs": [1]}
    one |= {"leaf_targetids": [0, 0], "leaf_weights": tensor([1, 2], "f"), "tree_roots": [0], "n_targets": 1}
    members = tensor([np.inf, 0.1, -3, np.nan], "f")
    x = floats([0.1], [-3], [0], [np.nan], [np.inf])
    Node("TreeEnsemble", x, ml=5, membership_values=members, **one).agrees_with_reference()
