"""One set of samples for each ONNX operator, for all tests that need valid uses of it."""

from collections import Counter

from tests.python.ops.samples import (
    activation,
    attention,
    broadcast,
    create,
    image,
    index,
    linear,
    loss,
    normalize,
    order,
    quantize,
    random,
    rearrange,
    recurrent,
    reduce,
    reshape,
    sampling,
    signal,
    structure,
    unary,
    window,
)
from tests.python.ops.samples.sample import Sample

__all__ = ["SAMPLES", "Sample"]

FAMILIES = (
    activation,
    attention,
    broadcast,
    create,
    image,
    index,
    linear,
    loss,
    normalize,
    order,
    quantize,
    random,
    rearrange,
    recurrent,
    reduce,
    reshape,
    sampling,
    signal,
    structure,
    unary,
    window,
)


def named(samples):
    """Gives each sample an id of its operator, its opset and a number, such as `Conv-23-4`."""
    seen = Counter()
    for sample in samples:
        stem = f"{sample.node.op_type}-{sample.opset}"
        seen[stem] += 1
        sample.id = f"{stem}-{seen[stem]}"
    return samples


SAMPLES: list[Sample] = named([sample for family in FAMILIES for sample in family.SAMPLES])
