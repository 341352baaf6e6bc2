"""The operators' samples give the CPU's results."""

import ml_dtypes
import numpy as np
import pytest

from tests.python.cuda.compare import agree
from tests.python.runtime.compare import TOLERANCES
from tests.python.runtime.test_samples import RUNNABLE, variants


@pytest.mark.parametrize("sample", RUNNABLE, ids=lambda sample: sample.id)
def test_one_executable_matches_the_cpu_at_every_binding(sample):
    agree(sample.model, *map(sample.feed, sample.bindings))


@pytest.mark.parametrize(
    ("sample", "model", "dtype"), [*variants(np.float16), *variants(ml_dtypes.bfloat16), *variants(np.float64)]
)
def test_other_floats(sample, model, dtype):
    feeds = [
        {name: x.astype(dtype) if x.dtype == np.float32 else x for name, x in sample.feed(binding).items()}
        for binding in sample.bindings
    ]
    agree(model, *feeds, tolerance=max(TOLERANCES[np.dtype(dtype).name], 1e-5))
