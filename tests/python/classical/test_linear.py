"""Linear models and support vector machines."""

import numpy as np
import pytest
from scipy import special

import primir
from tests.python.classical.nodes import DTYPES, TRANSFORMS, Node, floats

FEATURES = 19


def drawn(count, seed=0, scale=0.3):
    return np.random.default_rng(seed).normal(0, scale, count).tolist()


def table(dtype=np.float32, rows=40):
    return np.random.default_rng(9).normal(0, 1, (rows, FEATURES)).astype(dtype)


def labels(count, as_text=False):
    numbers = [5 + 2 * i for i in range(count)]
    return {"classlabels_strings": [*map(str, numbers)]} if as_text else {"classlabels_ints": numbers}


def machine(classes, kernel="RBF", probabilities=False):
    pairs, counts = classes * (classes - 1) // 2, [3, 31, 4, 42][:classes]
    return {
        "vectors_per_class": counts,
        "support_vectors": drawn(sum(counts) * FEATURES, 1),
        "coefficients": drawn(sum(counts) * (classes - 1), 2, 1),
        "rho": drawn(pairs, 3),
        "kernel_type": kernel,
        "kernel_params": [0.1, 0.5, 1.0 + classes],
    } | ({"prob_a": drawn(pairs, 4, 3), "prob_b": drawn(pairs, 5)} if probabilities else {})


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("classes", [2, 5])
def test_linear_models(classes, transform):
    """The scores stay away from 0.5, where ONNX Runtime's probit cancels."""
    line = {
        "coefficients": drawn(classes * FEATURES, scale=0.01),
        "intercepts": [0.25] * classes,
        "post_transform": transform,
    }
    Node("LinearRegressor", table(), targets=classes, **line).agrees_with_runtime()
    Node("LinearClassifier", table(), **labels(classes, classes == 2), **line).agrees_with_runtime()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC"])
def test_one_score_decides_between_two_classes(transform, dtype):
    line = {"coefficients": drawn(FEATURES), "intercepts": [0.1], "post_transform": transform}
    Node("LinearClassifier", table(dtype), **labels(2), **line).agrees_with_runtime()


@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
@pytest.mark.parametrize("probabilities", [False, True])
@pytest.mark.parametrize("classes", [2, 3, 4])
def test_svm_classifier(classes, probabilities, kernel):
    attributes = labels(classes, classes == 3) | machine(classes, kernel, probabilities)
    Node("SVMClassifier", table(), **attributes).agrees_with_runtime()


@pytest.mark.parametrize("classes", [2, 4])
def test_svm_classifier_with_a_transform_or_without_vectors(classes):
    Node(
        "SVMClassifier", table(), **labels(classes), **machine(classes), post_transform="LOGISTIC"
    ).agrees_with_runtime()
    for coefficients in (drawn(classes * FEATURES), np.abs(drawn(classes * FEATURES)).tolist()):
        line = {"coefficients": coefficients, "rho": [0.1], "kernel_params": [0.0] * 3}
        Node("SVMClassifier", table(np.float64), **labels(classes), **line).agrees_with_runtime()


@pytest.mark.parametrize("one_class", [0, 1])
@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
def test_svm_regressor(kernel, one_class):
    common = {"kernel_type": kernel, "kernel_params": [0.1, 0.5, 2.0], "rho": [-0.05], "one_class": one_class}
    vectors = {"n_supports": 5, "support_vectors": drawn(5 * FEATURES), "coefficients": drawn(5, 1)}
    Node("SVMRegressor", table(), **common, **vectors).agrees_with_runtime()
    Node("SVMRegressor", table(), **common, coefficients=drawn(FEATURES)).agrees_with_runtime()


def test_rows_are_split_among_threads():
    Node("SVMClassifier", table(rows=1001), **labels(4), **machine(4, "POLY", True)).agrees_with_runtime(threads=3)


def test_no_examples():
    label, scores = Node("SVMClassifier", table(rows=0), **labels(4, True), **machine(4)).run()
    assert (label.shape, scores.shape) == ((0,), (0, 6))


def test_the_transform_applies_to_a_single_score_too():
    x = floats([-30], [0.5])
    Node("LinearRegressor", x, coefficients=[1.0], post_transform="LOGISTIC").gives(special.expit(x))
    Node("SVMRegressor", x, coefficients=[1.0], rho=[0.0], post_transform="LOGISTIC").gives(special.expit(x))
    binary = Node("LinearClassifier", x, coefficients=[1.0], intercepts=[0.0], **labels(2), post_transform="SOFTMAX")
    binary.gives([5, 7], special.softmax(np.hstack([-x, x]), 1))


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"rho": [0.0]}, "rho must have 3 entries, but has 1"),
        ({"coefficients": [0.0]}, "coefficients must have 76 entries"),
        ({"prob_a": [0.0]}, "prob_a must have 3 entries"),
        ({"prob_b": [0.0]}, "prob_b must have 3 entries"),
        ({"kernel_params": [0.0]}, "kernel_params must have 3 entries"),
        ({"vectors_per_class": [4, 34]}, "vectors_per_class must have 3 entries"),
        ({"vectors_per_class": [39, -1, 0]}, "the negative entry -1"),
    ],
)
def test_malformed_machines(changed, message):
    with pytest.raises(primir.ShapeError, match=message):
        Node("SVMClassifier", table(), **labels(3), **machine(3, probabilities=True) | changed).run()


def test_malformed_lines():
    with pytest.raises(primir.ShapeError, match="19 features, but the attribute coefficients has 4 entries"):
        Node("LinearClassifier", table(), **labels(2), coefficients=drawn(4)).run()
    with pytest.raises(primir.ShapeError, match="intercepts must have 2 entries"):
        Node("LinearRegressor", table(), targets=2, coefficients=drawn(2 * FEATURES), intercepts=[0.0]).run()
