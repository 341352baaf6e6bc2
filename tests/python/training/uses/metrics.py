import functools

import numpy as np

from tests.python.training.uses import drawn

SCORES, PIXELS = drawn(1, 12, 7), drawn(2, 12, 3, 4)
LABELS = np.int32([4, 1, 1, 0, 5, 2, 2, 3, 5, 1, 0, 4])
INPUTS = {
    "classes": (SCORES, LABELS),
    "one-hot": (SCORES, np.eye(7, dtype="float32")[LABELS]),
    "pixels": (PIXELS, drawn(3, 12, 3, 4).argmax(1)),
    "flags": ((PIXELS > 0).astype("int32"), (PIXELS + drawn(4, 12, 3, 4) > 0).astype("int32")),
    "values": (SCORES, drawn(5, 12, 7)),
    "probabilities": (np.abs(SCORES), LABELS),
    "binary": (np.abs(SCORES[:, 0]), LABELS % 2),
    "losses": (SCORES[:, 0],),
    "swapped": (LABELS, SCORES[:, 0], SCORES),
}
METRICS = {
    "Accuracy()": "classes one-hot pixels",
    "Accuracy('multilabel')": "flags",
    "Accuracy().set_indexes([2, 0])": "swapped",
    "Precision()": "classes pixels",
    "Precision('multilabel')": "flags",
    "Recall()": "one-hot",
    "Recall('multilabel')": "flags",
    "F1()": "classes",
    "Fbeta(2)": "one-hot pixels",
    "Top1CategoricalAccuracy()": "classes",
    "Top5CategoricalAccuracy()": "classes one-hot",
    "get_metric_fn('topk', 3)": "classes",
    "ConfusionMatrix(7)": "classes",
    "ConfusionMatrix(7, 'target')": "classes",
    "ConfusionMatrix(3, 'prediction')": "pixels",
    "ConfusionMatrix(2, 'all', 0.4)": "binary",
    "MAE()": "values",
    "MSE()": "values",
    "Dice()": "flags",
    "Perplexity()": "probabilities",
    "Perplexity(1)": "probabilities",
    "Loss()": "losses",
}


def result(code, kind, ms):
    metric = eval(f"ms.train.{code}")
    for rows in (slice(5), slice(5, None)):
        metric.update(*(ms.Tensor(array[rows]) for array in INPUTS[kind]))
    averages = [metric.eval(True)] if code.startswith(("Precision", "Recall", "F")) else []
    return [metric.eval(), *averages, metric(*(array[:3] for array in INPUTS[kind]))]


USES = {
    f"{code} of {kind}": functools.partial(result, code, kind)
    for code, kinds in METRICS.items()
    for kind in kinds.split()
}
