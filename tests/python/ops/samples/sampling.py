import numpy as np

from tests.python.ops.samples.sample import Sample

IMAGES = "float[n,c,h,w] x"
GRID = f"{IMAGES}, float[n,3,m,2] grid"
FILLED = "n * c * h * w >= 1"


def distinct_indices(rng, shape, binding):
    return rng.permutation(int(np.prod(shape))) * 2


def regions(rng, shape, binding):
    corners = np.sort(rng.integers(-2, 14, (shape[0], 2, 2)), axis=1).reshape(-1, 4)
    return np.column_stack([rng.integers(0, binding["n"], shape[0]), corners])


def grid_sample(attributes, opset=20):
    return Sample(GRID, f"y = GridSample{attributes}(x, grid)", opset=opset, only="h * w >= 1")


SAMPLES = [
    grid_sample(""),
    grid_sample('<mode="nearest", padding_mode="reflection">'),
    grid_sample('<padding_mode="border", align_corners=1>'),
    grid_sample('<mode="cubic", padding_mode="reflection">'),
    grid_sample('<mode="cubic", padding_mode="border">'),
    grid_sample('<mode="bicubic", align_corners=1>', opset=16),
    grid_sample("", opset=16),
    Sample(
        "float[n,2,d,3,2] x, float[k,2,1,m,3] grid", "y = GridSample(x, grid)", opset=20, needs="n == k", only="d >= 1"
    ),
    Sample("float[2,2,w] x, float[2,m,1] grid", "y = GridSample(x, grid)", only="w * m >= 1", reference=True),
    Sample(
        f"float[k,2,3] theta, {IMAGES}", "s = Shape(x); y = AffineGrid(theta, s)", needs="n == k", only="h * w >= 1"
    ),
    Sample("float[2,3,4] theta", "y = AffineGrid<align_corners=1>(theta, [2, 1, 2, 3, 4])"),
    Sample(
        "float[n,2,h,4] x, float[3,2,2,2] weight, float[n,8,k,3] offset",
        "y = DeformConv(x, weight, offset)",
        opset=19,
        needs="k == h - 1 and k >= 1",
        only="n >= 1 and n < 4 and h < 6",
        reference=True,
    ),
    Sample(
        "float[n,4,4,3] x, float[2,2,2,2] weight, float[n,16,2,2] offset, float[2] bias, float[n,8,2,2] mask",
        "y = DeformConv<group=2, offset_group=2, kernel_shape=[2, 2], strides=[2, 1], dilations=[1, 2], "
        "pads=[1, 0, 0, 1]>(x, weight, offset, bias, mask)",
        only="1 <= n < 4",
        reference=True,
    ),
    Sample("float[n,c,6] x", "y = Col2Im(x, [3, 4], [2, 2])", needs="c % 4 == 0", only="n * c >= 1"),
    Sample(
        "float[2,4,k] x, float[h,3] like",
        "s = Shape(like); y = Col2Im<strides=[2, 1], dilations=[1, 2], pads=[1, 0, 0, 1]>(x, s, [2, 2])",
        needs="h >= 1 and k == (h + 1) // 2 * 2",
    ),
    Sample("float[n,4,4] x", "y = Col2Im(x, [2, 3, 2], [1, 2, 2])", only="n >= 1"),
    Sample(
        f"{IMAGES}, int64[n,c,h,w] at",
        "y = MaxUnpool<kernel_shape=[2, 3], strides=[2, 2]>(x, at)",
        opset=9,
        values={"at": distinct_indices},
        only=FILLED,
    ),
    Sample(
        "float[n,1,w] x, int64[n,1,w] at",
        "y = MaxUnpool<kernel_shape=[4], strides=[2], pads=[1, 1]>(x, at)",
        values={"at": distinct_indices},
        reference=True,
    ),
    Sample(
        "float[1,2,3] x, int64[1,2,3] at",
        "y = MaxUnpool<kernel_shape=[2], strides=[2]>(x, at, [1, 2, 7])",
        values={"at": distinct_indices},
        reference=True,
    ),
    *(
        Sample(
            f"{IMAGES}, float[r,5] rois",
            f"y = MaxRoiPool<pooled_shape=[2, 3]{scale}>(x, rois)",
            opset=17,
            values={"rois": regions},
            only=FILLED,
        )
        for scale in ("", ", spatial_scale=0.5")
    ),
    Sample("float[h,w] x", "y = CenterCropPad(x, [5, 4])", reference=True),
    Sample("float[h,2,w] x, float[a,b] like", "s = Shape(like); y = CenterCropPad<axes=[-1, 0]>(x, s)", reference=True),
]
