import numpy as np

from tests.python.ops.samples.sample import Sample, fixed

X = "float[n,2,h,w] x"
FILLED = "min(n, h, w) >= 1"
MODES = [
    *(f'nearest_mode="{mode}"' for mode in ("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")),
    *(
        f'mode="linear", coordinate_transformation_mode="{mode}"'
        for mode in ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric")
    ),
    'mode="linear", antialias=1',
    'mode="cubic"',
    'mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1',
]
REGIONS = "float[n,c,h,w] x, float[r,4] rois, int64[r] image"
BOXES = "float[n,b,4] boxes, float[n,c,b] scores"


def corners(rng, shape, binding):
    start = rng.uniform(0, 2, (*shape[:-1], 2))
    return np.concatenate([start, start + rng.uniform(0.5, 3, start.shape)], axis=-1)


def roi_align(attributes, opset=16):
    values = {"rois": corners, "image": (0, "n")}
    return Sample(REGIONS, f"y = RoiAlign{attributes}(x, rois, image)", opset=opset, only=FILLED, values=values)


def suppression(node, **options):
    return Sample(BOXES, f"y = NonMaxSuppression{node}", values={"boxes": corners, "scores": (0, 1)}, **options)


SAMPLES = [
    *(Sample(X, f'y = Resize<{mode}>(x, "", [1.0, 1.0, 2.0, 0.75])', only=f"{FILLED} and w >= 2") for mode in MODES),
    Sample(X, 'y = Resize(x, "", [1.0, 1.0, 0.5, 2.5])'),
    Sample(X, 'y = Resize<axes=[3, 2]>(x, "", [2.0, 1.5])'),
    Sample(X, 'y = Resize<mode="linear", axes=[-2, -1]>(x, "", "", [5, 3])', only=FILLED),
    Sample(f"{X}, float[n,2,p,q] like", 's = Shape(like); y = Resize(x, "", "", s)', only="min(n, h, w, p, q) >= 1"),
    *(
        Sample("float[n,2,4,6] x", f'y = Resize<axes=[2, 3], keep_aspect_ratio_policy="{policy}">(x, "", "", [7, 8])')
        for policy in ("not_larger", "not_smaller")
    ),
    Sample(
        X,
        'y = Resize<mode="linear", axes=[2, 3], coordinate_transformation_mode="tf_crop_and_resize", '
        'extrapolation_value=9.0>(x, [0.25, 0.5, 1.25, 0.75], "", [4, 3])',
        only=FILLED,
    ),
    # Rounding in float32 decides the size.
    Sample(X, 'y = Resize(x, "", [1.0, 1.0, 0.7, 1.0])', open_axes=(2,)),
    Sample(f"{X}, float[2] s", 'y = Resize<axes=[2, 3]>(x, "", s)', values={"s": fixed([2, 3])}, open_axes=(2, 3)),
    Sample(X, "y = Resize(x, float32:[], [1.0, 1.0, 2.0, 1.5])", opset=11),
    Sample("float[1,2,h,w] x", "y = Resize(x, float32:[], float32:[], [1, 2, 5, 3])", opset=11, only="h * w >= 1"),
    Sample(
        X,
        'y = Resize<coordinate_transformation_mode="tf_half_pixel_for_nn">(x, float32:[], [1.0, 1.0, 2.0, 2.0])',
        opset=11,
    ),
    Sample(X, "y = Resize(x, [1.0, 1.0, 2.0, 1.5])", opset=10),
    Sample(X, 'y = Resize<mode="linear">(x, [1.0, 1.0, 0.5, 2.0])', opset=10),
    Sample(X, "y = Upsample(x, [1.0, 1.0, 2.0, 1.5])", opset=9),
    Sample(X, 'y = Upsample<mode="linear">(x, [1.0, 1.0, 2.0, 2.0])', opset=9),
    Sample(X, "y = Upsample<scales=[1.0, 1.0, 2.0, 3.0]>(x)", opset=7),
    roi_align(""),
    roi_align("<output_height=2, output_width=3, sampling_ratio=2, spatial_scale=0.5>"),
    roi_align('<mode="max", sampling_ratio=1, coordinate_transformation_mode="output_half_pixel">'),
    roi_align("<output_height=3, output_width=2>", opset=10),
    suppression("(boxes, scores, [3], [0.25], [0.5])", open_axes=(0,)),
    suppression("<center_point_box=1>(boxes, scores, [2], [0.5])", opset=10, open_axes=(0,)),
    suppression("(boxes, scores)"),
]
