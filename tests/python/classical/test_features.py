"""The operators that prepare features."""

import numpy as np
import pytest

import primir
from tests.python.classical.nodes import DTYPES, Node, floats, tensor, texts

NAN = float("nan")
TABLE = np.array([[-3, 1, 2], [-3, -1, -2], [0, 0, 0], [0, -2, 7]])
WORDS = texts(["b", "", "é"], ["a", "?", "b"])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("Scaler", {"offset": [0.5, 1.0, -2.0], "scale": [2.0, 0.1, -1.0]}),
        ("Scaler", {"offset": [0.5], "scale": [2.0]}),
        *(("Normalizer", {"norm": norm}) for norm in ("MAX", "L1", "L2")),
        ("FeatureVectorizer", {"inputdimensions": [5]}),
        ("FeatureVectorizer", {"inputdimensions": [2]}),
    ],
)
def test_numbers(op, attributes, dtype):
    for x in (TABLE, TABLE[0]):
        Node(op, x.astype(dtype), **attributes).agrees_with_runtime()


@pytest.mark.parametrize(
    "node",
    [
        Node("Binarizer", floats([0.5, 0.6, -np.inf]), threshold=0.5),
        Node("Imputer", floats([NAN, 1, NAN], [0, NAN, 2]), imputed_value_floats=[5.0, 6, 7], replaced_value_float=NAN),
        Node("Imputer", floats([NAN, 1, 0]), imputed_value_floats=[5.0]),
        Node("Imputer", np.array([[2**60, 2**60 + 1]]), imputed_value_int64s=[1, 2], replaced_value_int64=2**60),
        Node("Normalizer", floats([NAN, 1]), norm="MAX"),
        Node("FeatureVectorizer", floats([1, 2, 3], [4, 5, 6]), floats([[7], [8]], [[9], [0]]), inputdimensions=[2, 3]),
        Node("OneHotEncoder", floats(1.7, NAN, 1e30, -0.5), cats_int64s=[1, 0, 2**63 - 1]),
        *(Node("OneHotEncoder", TABLE.astype(dtype), cats_int64s=[7, -3, 0]) for dtype in ("f8", "i8")),
        Node("OneHotEncoder", WORDS, cats_strings=["", "b", "é"]),
        Node("CategoryMapper", WORDS, cats_strings=["a", "é", "a"], cats_int64s=[4, 5, 6], default_int64=9),
        Node("CategoryMapper", TABLE, cats_strings=["a", "é"], cats_int64s=[0, -3]),
        Node("LabelEncoder", WORDS, ml=1, classes_strings=["b", "a"]),
        Node("LabelEncoder", TABLE, ml=1, classes_strings=["b", "a"], default_string="none"),
        Node("LabelEncoder", WORDS, ml=2, keys_strings=["a", ""], values_floats=[0.5, NAN]),
        Node("LabelEncoder", WORDS, ml=2, keys_strings=["a", "b"], values_strings=["", "c"]),
        Node("LabelEncoder", TABLE, ml=2, keys_int64s=[7, -3], values_int64s=[2**62 + 1, 0]),
        Node("LabelEncoder", floats(-NAN, -0.0, 1, 2), ml=4, keys_floats=[NAN, 0.0, 1], values_strings=["a", "b", "c"]),
        Node(
            "LabelEncoder",
            WORDS,
            ml=4,
            keys_strings=["a"],
            values_tensor=tensor([3], "i2"),
            default_tensor=tensor([8], "i2"),
        ),
        Node(
            "LabelEncoder",
            np.array([0.1, 0.2]),
            ml=4,
            keys_tensor=tensor([0.1], "f8"),
            values_tensor=tensor(["a"], object),
            default_tensor=tensor(["z"], object),
        ),
    ],
    ids=lambda node: node.model.graph.node[0].op_type,
)
def test_special_values(node):
    node.agrees_with_runtime()
    node.agrees_with_runtime(debug=True)


@pytest.mark.parametrize("x", [*(TABLE.astype(dtype) for dtype in DTYPES), WORDS, TABLE[0], TABLE.reshape(2, 2, 3)])
def test_array_feature_extractor(x):
    node = Node("ArrayFeatureExtractor", x, np.array([[2, 0], [0, 1]]))
    node.model.graph.input[1].type.tensor_type.shape.dim[0].dim_param = "k"
    node.agrees_with_runtime()


def test_what_the_specification_defines_and_onnx_runtime_does_not_follow():
    Node("LabelEncoder", floats(1, NAN), ml=2, keys_floats=[1.0, 1, NAN], values_int64s=[3, 4, 5]).gives([4, 5])
    Node("OneHotEncoder", np.int32([7, 1]), cats_int64s=[0, 7]).gives([[0, 1], [0, 0]])
    Node("Binarizer", floats(NAN, 1)).gives([0, 1])
    Node("Binarizer", np.array([-1, 0]), threshold=-0.5).gives([0, 1])
    Node("Scaler", np.ones((1, 2, 3), "f"), offset=[1.0, 2, 3], scale=[2.0]).agrees_with_reference()
    Node("Imputer", np.zeros((1, 2), "f8"), imputed_value_floats=[1.0, 2]).gives([[1, 2]])
    Node("Normalizer", floats([3e30, 4e30]), norm="L2").gives([[0.6, 0.8]])


def test_constant_strings_outlive_the_kernel_that_was_folded():
    node = Node("CategoryMapper", np.array([1, 2]), cats_int64s=[1], cats_strings=["long enough to be on the heap"])
    (y,) = primir.compile(node.model, values={"x0": [1, 2]}).run({})
    assert y.tolist() == ["long enough to be on the heap", "_Unused"]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (Node("OneHotEncoder", floats(1, 9), cats_int64s=[1], zeros=0), "element 1 of x is in no category"),
        (Node("OneHotEncoder", floats(1), cats_strings=["1"]), "needs the attribute cats_int64s"),
        (Node("Imputer", floats(1), imputed_value_int64s=[1]), "needs the attribute imputed_value_floats"),
        (Node("Scaler", np.ones((1, 2, 3), "f"), offset=[1.0, 2]), "3 features, but the attribute offset has 2"),
        (Node("ArrayFeatureExtractor", floats(1), np.array([-1])), "the index -1 is out of range"),
        (Node("ArrayFeatureExtractor", floats(1), np.array([1])), "the index 1 is out of range"),
        (
            Node(
                "LabelEncoder", floats(1), ml=4, keys_floats=[1.0], values_int64s=[1], default_tensor=tensor([], "i8")
            ),
            r"default_tensor must be int64\[1\]",
        ),
    ],
)
def test_faults(node, message):
    with pytest.raises(primir.ModelError, match=message):
        node.run()
