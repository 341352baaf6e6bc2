import numpy as np

import primir
from tests.python.runtime.compare import assert_same

COPIES = {"Upload", "UploadIfChanged", "Download", "planning"}


def steps_of(executable, feed):
    return [step.op for step in executable.profile(feed).steps if step.op not in COPIES]


def stays_on_gpu(executable, feed):
    """Whether nothing comes to the host before the last step has run."""
    ops = [step.op for step in executable.profile(feed).steps]
    return "Download" in ops and set(ops[ops.index("Download") :]) == {"Download"}


def agree(model, *feeds, tolerance=None, **options):
    """Gives the executable, once it has given the CPU's results. The third run at any sizes is a graph's."""
    on_cpu, on_gpu = primir.compile(model), primir.compile(model, device="cuda", **options)
    for feed in feeds:
        results = on_gpu.run(feed)
        assert_same(results, on_cpu.run(feed), tolerance)
    for _ in range(3):
        for again, first in zip(on_gpu.run(feeds[-1]), results, strict=True):
            assert np.array_equal(again, first) if first.dtype == object else again.tobytes() == first.tobytes()
    return on_gpu
