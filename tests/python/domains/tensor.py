"""What ONNX Runtime has for the ops of other frameworks that ONNX lacks, or once lacked."""

import numpy as np

from tests.python.domains.sample import Use

IMAGE = "float[n,c,h,w] x"
LEVELS = "float[b,r,4] boxes, float[b,c,h,w] x"
PLUGIN = 'pooled_size=7, plugin_version="1"'

TENSOR = [
    *(
        Use(IMAGE, f"y = {call}(x)", opset=8, only="h * w > 1")
        for call in (
            "Affine<alpha=0.5, beta=2.0>",
            "Scale<scale=3.0>",
            "ScaledTanh<alpha=0.5, beta=2.0>",
            "ParametricSoftplus<alpha=0.5, beta=2.0>",
            "ThresholdedRelu<alpha=0.5>",
            "MeanVarianceNormalization",
            "MeanVarianceNormalization<across_channels=1, normalize_variance=0>",
        )
    ),
    Use(IMAGE, "y = ImageScaler<scale=0.5, bias=[1.0,2.0,3.0]>(x)", opset=8, needs="c == 3"),
    Use(IMAGE, "y = Crop<border=[1,2,2,0]>(x)", opset=8, needs="h >= 2 and w >= 3"),
    Use(IMAGE, "y = Crop<border=[1,0,0,0], scale=[2,3]>(x)", opset=8, needs="h >= 2 and w >= 4"),
    Use(IMAGE, "y = DynamicSlice(x, [1,0], [9,-1], [0,3])", opset=9),
    Use("float[n,c] x", "y = ms.ExpandDims(x, int32:-2)"),
    Use("float[n,c,3] x, int32[m,2] places", "y = ms.GatherND(x, places)", values={"places": (0, "min(n, c)")}),
    Use("float[b,n,m] x", "y = ms.Trilu<upper=0>(x, 1)"),
    Use(IMAGE + ", float[n,p,q,2] grid", 'y = ms.GridSample<mode="bicubic", padding_mode="border">(x, grid)'),
    Use(IMAGE + ", float[n,p,q,2] grid", "y = ms.GridSample<align_corners=1>(x, grid)"),
    Use("float[n,c] x", "y = ms.Pad(x, [[1,0,0,2]], [0.5])"),
    Use("float[n,c] x", 'y = ms.Pad<mode="edge">(x, [1,0,0,2])'),
    Use("float[n] x", "count = Shape(x); y = ms.Range([1], count)"),
    Use("float[n] x", "count = Size(x); y = ms.Range(count, -3, -2)"),
    Use("float[n,c,w] x", "y = ms.UnfoldTensor<dim=1, size=3, step=2>(x)", needs="c >= 3"),
    Use("float[n,c] x", "y = ms.UnfoldTensor<size=1>(x)"),
    *(
        Use("double[n,c] x, double[m,k] z", f'y = ms.CDist<metric="{metric}">(x, z)', needs="c == k")
        for metric in ("euclidean", "sqeuclidean")
    ),
    Use("float[n,c] x", 'y = ms.CDist<metric="cosine">(x, x)', documented="float32[n,n]", refusal="the metric cosine"),
    Use("double[b,n,m] x", "y = ms.Inverse(x)", needs="n == m", only="n == m"),
    Use(
        "float[n,2,h,w] x, float[2,3,3,2] weight, float[3] bias",
        "y = ms.ConvTransposeWithDynamicPads<strides=[2,1], output_padding=[1,0]>(x, weight, [1,0,2,1], bias)",
    ),
    Use(
        "float[n,2,h,w] x, float[2,3,3,2] weight",
        'y = ms.ConvTransposeWithDynamicPads<strides=[2,2], auto_pad="SAME_UPPER">(x, weight, [1,0,0,0])',
    ),
    *(
        Use(
            IMAGE + ", float[r,4] rois, int32[r] images",
            f'y = ms.CropAndResize<mode="{mode}", extrapolation_value=7.0>(x, rois, images, int32:{size})',
            values={"rois": lambda rng, shape, sizes: np.minimum(rng.uniform(-0.2, 1.3, shape), 1), "images": (0, "n")},
        )
        for mode, size in (("bilinear", [3, 4]), ("bilinear", [1, 2]), ("nearest", [4, 1]))
    ),
    *(
        Use(f"{dtype}[n,c] x", f"y = ms.MurmurHash3<seed=7, positive={positive}>(x)")
        for dtype, positive in (("int32", 0), ("double", 1))
    ),
    *(
        Use(
            "int64[b,s] ids, float[c,v] scores",
            f"y = ms.NGramRepeatBlock<ngram_size={size}>(ids, scores)",
            needs="b == c",
            values={"ids": (0, "min(v, 2)")},
        )
        for size in (1, 2, 3)
    ),
    Use("float[b,n] x", "y = ms.Rfft(x)", documented="float32[b, n//2 + 1, 2]"),
    Use("float[b,m,n,2] x", "y = ms.Irfft<signal_ndim=2>(x)", documented="float32[b, m, 2*n - 2]"),
    *(
        Use("float[b,1,k] x, float[n,2] z", f"y = ms.{name}(x, z)", documented="float32[b,n,2]", needs="k == 2")
        for name in ("ComplexMul", "ComplexMulConj")
    ),
    Use(
        "float[b,n,4] boxes, float[b,n,c] scores",
        "y, kept, best, classes = EfficientNMS_TRT<max_output_boxes=9, score_threshold=0.2, iou_threshold=0.5,"
        'score_activation=0, box_coding=0, background_class=-1, plugin_version="1">(boxes, scores)',
        documented="int32[b,1]; float32[b,9,4]; float32[b,9]; int32[b,9]",
    ),
    *(
        Use(LEVELS, f"y = {call}(boxes, x, x, x, x)", documented="float32[b,r,c,7,7]")
        for call in (f"PyramidROIAlign_TRT<{PLUGIN}>", f"MultilevelCropAndResize_TRT<{PLUGIN}, image_size=[8,8]>")
    ),
    Use(
        "float[b,s,s] x, float[b,s,8] z",
        "y = DisentangledAttention_TRT<span=4, factor=0.5>(x, z, z)",
        documented="float32[b,s,s]",
    ),
]
