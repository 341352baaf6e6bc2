"""Exports of scikit-learn, XGBoost and LightGBM: their results and their time, against ONNX Runtime's.

Arguments are the number of threads, and then the names of some models.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import skl2onnx
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import datasets, ensemble, impute, linear_model, pipeline, preprocessing, svm, tree

import primir

FEATURES = 30
TRAINING_ROWS = 2000
BATCHES = (1, 1000)
SECONDS = 0.1


def models() -> Iterator[tuple[str, Any, str]]:
    """A name, an estimator and the kind of its data."""
    quiet = {"n_jobs": 1, "verbose": -1}
    scaled = (impute.SimpleImputer(), preprocessing.StandardScaler())
    yield "decision_tree", tree.DecisionTreeClassifier(random_state=0), "classes"
    yield "random_forest", ensemble.RandomForestClassifier(100, random_state=0), "classes"
    yield "random_forest_binary", ensemble.RandomForestClassifier(100, random_state=0), "binary"
    yield "extra_trees_regressor", ensemble.ExtraTreesRegressor(30, random_state=0), "numbers"
    yield "gradient_boosting", ensemble.GradientBoostingClassifier(max_features=3, random_state=0), "binary"
    yield "logistic_pipeline", pipeline.make_pipeline(*scaled, linear_model.LogisticRegression()), "gaps"
    yield "ridge", linear_model.Ridge(), "numbers"
    yield "svc", svm.SVC(probability=True, random_state=0), "classes"
    yield "svr_polynomial", svm.SVR(kernel="poly"), "numbers"
    yield "xgboost", xgboost.XGBClassifier(n_jobs=1), "gaps"
    yield "xgboost_binary", xgboost.XGBClassifier(n_jobs=1), "binary"
    yield "xgboost_regressor", xgboost.XGBRegressor(n_jobs=1), "numbers"
    yield "lightgbm", lightgbm.LGBMClassifier(**quiet), "gaps"
    yield "lightgbm_binary", lightgbm.LGBMClassifier(**quiet), "binary"
    yield "lightgbm_categories", lightgbm.LGBMRegressor(min_data_per_group=10, **quiet), "categories"


def data_of(kind: str) -> tuple[Any, Any]:
    rows, random = TRAINING_ROWS + max(BATCHES), np.random.default_rng(0)
    classes = 2 if kind == "binary" else 4
    x, y = datasets.make_classification(rows, FEATURES, n_informative=12, n_classes=classes, random_state=0)
    if kind == "gaps":
        x[random.random(x.shape) < 0.05] = np.nan
    if kind in ("numbers", "categories"):
        x[:, 0] = random.integers(20, size=rows)
        y = y + np.sin(x[:, 0] ** 2) + x[:, 1] / 4
    return x.astype(np.float32), y


def exported(estimator: Any, kind: str, x: Any, y: Any) -> bytes:
    estimator.fit(x, y, **({"categorical_feature": [0]} if kind == "categories" else {}))
    types = [("x", FloatTensorType([None, FEATURES]))]
    library = type(estimator).__module__.partition(".")[0]
    if library == "sklearn":
        return bytes(skl2onnx.to_onnx(estimator, x[:1]).SerializeToString())
    return bytes(getattr(onnxmltools, f"convert_{library}")(estimator, initial_types=types).SerializeToString())


def scores_in(results: list[Any]) -> Any:
    scores = results[-1]
    return np.array([[*row.values()] for row in scores]) if isinstance(scores, list) else scores


def best_time(work: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def measured(runtime: Any, model: bytes, x: Any, threads: int) -> tuple[list[Any], list[float]]:
    """The results, and the times to load and to run each batch."""
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = runtime.InferenceSession(model, options)
    feeds = [{session.get_inputs()[0].name: x[:batch]} for batch in BATCHES]
    runs = [best_time(lambda feed=feed: session.run(None, feed)) for feed in feeds]  # type: ignore[misc]
    return session.run(None, feeds[-1]), [best_time(lambda: runtime.InferenceSession(model, options)), *runs]


def main(threads: int, names: list[str]) -> None:
    warnings.simplefilter("ignore")
    titles = ["ms to load", *(f"µs for {batch}" for batch in BATCHES)]
    columns = "".join(f"{title:>26}" for title in titles)
    print(f"{'primir / ONNX Runtime':22}{columns}{'scores differ':>15}{'other labels':>14}")
    for name, estimator, kind in models():
        if names and name not in names:
            continue
        x, y = data_of(kind)
        model, x = exported(estimator, kind, x[:TRAINING_ROWS], y[:TRAINING_ROWS]), x[TRAINING_ROWS:]
        (ours, our_times), (theirs, their_times) = (measured(r, model, x, threads) for r in (primir.onnx, onnxruntime))
        times = zip(our_times, their_times, (1e3, 1e6, 1e6), strict=True)
        columns = "".join(f"{f'{unit * a:.1f} / {unit * b:.1f} = {a / b:.2f}':>26}" for a, b, unit in times)
        difference = np.abs(scores_in(ours) - scores_in(theirs)).max()
        # Rounding decides a tied vote in ONNX Runtime, so the library that trained the model judges the labels.
        labels = estimator.predict(x) if len(ours) > 1 else None
        wrong = [0 if labels is None else int((results[0] != labels).sum()) for results in (ours, theirs)]
        print(f"{name:22}{columns}{difference:15.1e}{f'{wrong[0]} / {wrong[1]}':>14}", flush=True)
        assert difference < 1e-4 * max(1, np.abs(scores_in(theirs)).max())
        assert wrong[0] <= wrong[1]


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2, sys.argv[2:])
