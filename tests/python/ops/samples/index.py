import numpy as np

from tests.python.ops.samples.sample import Sample, halves

X = "float[n,c] x"
ROWS = {"i": ("-n", "n")}
COLUMNS = {"i": ("-c", "c")}
SCATTER = f"{X}, int64[n,k] i, float[n,k] u"
REDUCTIONS = ("add", "mul", "max", "min")


def distinct_columns(rng, shape, binding):
    """Without a reduction, no place may be written twice."""
    return [rng.permutation(binding["c"])[: shape[1]] for _ in range(shape[0])]


def distinct_rows(rng, shape, binding):
    return rng.permutation(binding["n"])[: shape[0]]


def coordinates(rng, shape, binding):
    return np.stack([rng.integers(-binding[size], binding[size], shape[:-1]) for size in "nc"], axis=-1)


SAMPLES = [
    Sample(f"{X}, int64[k,m] i", "y = Gather(x, i)", only="n >= 1", values=ROWS),
    Sample("float[n,c,w] x, int32[k] i", "y = Gather<axis=-2>(x, i)", only="c >= 1", values=COLUMNS),
    Sample(X, "y = Gather<axis=1>(x, 2)", opset=7, needs="c >= 3"),
    Sample(X, "y = Gather(x, [0, -4, 0])", needs="n >= 4"),
    Sample(f"{X}, int64[k,c] i", "y = GatherElements(x, i)", only="n >= 1", values=ROWS),
    Sample(f"{X}, int32[k,m] i", "y = GatherElements<axis=-1>(x, i)", needs="k <= n", only="c >= 1", values=COLUMNS),
    Sample(f"{X}, int64[k,1] i", "y = GatherND(x, i)", opset=11, only="n >= 1", values=ROWS),
    Sample(f"{X}, int64[k,m,2] i", "y = GatherND(x, i)", only="n * c >= 1", values={"i": coordinates}),
    Sample("float[n,c,w] x, int64[n,k,1] i", "y = GatherND<batch_dims=1>(x, i)", only="n * c >= 1", values=COLUMNS),
    Sample(SCATTER, "y = Scatter<axis=1>(x, i, u)", opset=9, only="k <= c", values={"i": distinct_columns}),
    Sample(SCATTER, "y = ScatterElements<axis=-1>(x, i, u)", only="k <= c", values={"i": distinct_columns}),
    Sample(f"{X}, int32[1,k] i, float[1,k] u", "y = ScatterElements(x, i, u)", needs="k <= c", only="n", values=ROWS),
    *(
        Sample(SCATTER, f'y = ScatterElements<axis=1, reduction="{way}">(x, i, u)', only="c >= 1", values=COLUMNS)
        for way in REDUCTIONS
    ),
    Sample(f"{X}, int64[k,1] i, float[k,c] u", "y = ScatterND(x, i, u)", only="k <= n", values={"i": distinct_rows}),
    *(
        Sample(
            f"{X}, int64[k,2] i, float[k] u",
            f'y = ScatterND<reduction="{way}">(x, i, u)',
            only="n * c >= 1",
            values={"i": coordinates},
        )
        for way in REDUCTIONS
    ),
    Sample(
        f"{X}, int32[k,1] i, float[k,c] u",
        'y = ScatterND<reduction="mean">(x, i, u)',
        opset=29,
        only="n >= 1",
        values=ROWS,
        reference=True,
    ),
    Sample(X, "y = NonZero(x)", values={"x": halves}, open_axes=(1,)),
    Sample("bool[n] x", "y = NonZero(x)", opset=9, open_axes=(1,)),
    Sample("", "y = NonZero([[1, 0], [2, 3]])"),
    Sample(f"{X}, bool[c] keep", "y = Compress<axis=-1>(x, keep)", open_axes=(1,)),
    Sample(f"{X}, bool[k] keep", "y = Compress(x, keep)", opset=9, only="k <= n * c", open_axes=(0,)),
    Sample("float[4,c] x", "y = Compress<axis=0>(x, [True, False, True])"),
]
