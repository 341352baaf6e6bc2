"""All that a correct implementation is free to do differently. Nothing is listed here because primir does it.

The reference draws among these freedoms anew in each trial, so they reach just the results that depend on them.
"""

ULPS = 8
"""An operator that rounds may act as if each operand and result were off by this many units of roundoff.
Unless IEEE 754 fixes it, a result below the smallest normal number is as good as 0."""

DRIFT = 1 / 8
"""A product may add its terms one by one, so that equal ones cost it this share of a unit each."""


def names(text):
    return frozenset(text.split())


EXACT = names("""Abs And ArgMax ArgMin BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil
    CenterCropPad Clip Compress Concat Constant ConstantOfShape ConvInteger DepthToSpace Dropout Equal Expand EyeLike
    Flatten Floor Gather GatherElements GatherND GlobalMaxPool Greater GreaterOrEqual Hardmax Identity IsInf IsNaN Less
    LessOrEqual MatMulInteger Max MaxPool MaxRoiPool MaxUnpool Min Neg NonMaxSuppression NonZero Not OneHot Or Pad
    QuantizeLinear ReduceMax ReduceMin Relu Reshape ReverseSequence Round Shape Sign Size Slice SpaceToDepth Split
    Squeeze TensorScatter ThresholdedRelu Tile TopK Transpose Trilu Unique Unsqueeze Where Xor""")
"""These have no rounding to choose."""

IEEE = names("Add Sub Mul Div Sqrt Reciprocal Mod")
"""These round once. Fused with their neighbours, an inexact result may differ, a sum of fractions has an error
relative to its terms, and a product that overflows or underflows may come back into range."""

HALVES = names("float16 bfloat16")
"""Between two operators that round, such a value may stay in float32, as it does in ONNX Runtime."""

PRODUCTS = names("MatMul Gemm Conv ConvTranspose Einsum")
SUMS = PRODUCTS | names("Sum ReduceSum ReduceL1 ReduceSumSquare CumSum")
"""Their results are exact for whole numbers whose magnitudes add up to a number that the precision holds."""

THROUGH_REALS = names("Erf GridSample ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean Resize Shrink Upsample")
"""On integers, ONNX says neither how these round nor what a result out of range gives. All others wrap around."""

SIGNED_ZERO = (EXACT | IEEE | names("Asin Asinh Atan Atanh Erf Expm1 Log1p Pow Sin Sinh Tan Tanh")) - names(
    "Clip GlobalMaxPool Max MaxPool MaxRoiPool Min Mod ReduceMax ReduceMin Relu Sign ThresholdedRelu TopK Unique"
)
"""IEEE 754 decides the sign of a zero that these give. ONNX does not order -0 and 0, nor fix the order of a sum."""

UNORDERED_NAN = names("""ArgMax ArgMin GlobalMaxPool Hardmax MaxPool MaxRoiPool NonMaxSuppression ReduceMax ReduceMin
    TopK Unique Shrink ThresholdedRelu DynamicQuantizeLinear""")
"""ONNX does not say where NaN lies in their order."""

ONLY_FINITE = names("""AffineGrid Attention DFT DeformConv Det DynamicQuantizeLinear Einsum GRU GridSample LSTM
    LinearAttention RNN Resize RoiAlign STFT Upsample BatchNormalization""")
"""ONNX leaves open how these group their terms, and whether they multiply by weights of 0, so it leaves open which
results of an infinite operand are NaN."""

FINITE_WEIGHTS = names("""Conv ConvTranspose GroupNormalization InstanceNormalization LayerNormalization
    RMSNormalization""")
"""An infinite weight shows whether padding is multiplied, and whether a normalised value was rounded to 0."""

DEGREES = {
    **dict.fromkeys(
        names("""AveragePool Col2Im CumSum DFT GlobalAveragePool GridSample Mean ReduceL1 ReduceLogSum ReduceMean
        ReduceSum Resize RoiAlign Sum Upsample DynamicQuantizeLinear NegativeLogLikelihoodLoss LogSoftmax
        SoftmaxCrossEntropyLoss ScatterElements ScatterND"""),
        1,
    ),
    **dict.fromkeys(
        PRODUCTS
        | names("""AffineGrid Attention BatchNormalization CausalConvWithState DeformConv GRU GlobalLpPool
        GroupNormalization GroupedMatMul InstanceNormalization LRN LSTM LayerNormalization LpNormalization LpPool
        MeanVarianceNormalization RMSNormalization RNN ReduceL2 ReduceSumSquare RotaryEmbedding STFT"""),
        2,
    ),
    **dict.fromkeys(names("CumProd Det LinearAttention ReduceProd"), 12),
}
"""How many operands a term of the operator's formula multiplies. Where such terms or their sums can leave the range
of float32, or of float64 for that dtype, the order of evaluation decides. Halves have no such excuse."""

ROOTS = names("GlobalLpPool LpNormalization LpPool MeanVarianceNormalization ReduceL2 CumProd ReduceProd")
"""These can bring a term that has underflowed back into range."""

CANCELLING = names("""Gelu GeGLU HardSigmoid HardSwish LogSoftmax ReduceLogSumExp LogCumSumExp SoftmaxCrossEntropyLoss
    GRU LSTM""")
"""Their formulas add a term to 1, which costs an error relative to 1."""

SHIFTING = names("Softmax LogSoftmax SoftmaxCrossEntropyLoss")
"""The formula gives 0 beside an element that is +inf, and the usual shift by the maximum gives NaN."""

TRANSFORMS = names("DFT STFT")
"""A fast transform has an error relative to the largest result, and an infinity may reach any result."""

WITHOUT_REFERENCE = {
    "half_pixel_symmetric": "onnx's reference and ONNX Runtime place the samples differently",
    "tf_half_pixel_for_nn": "onnx's reference lacks this mode of Resize",
    "[1.0, 1.0, 0.7, 1.0]": "the size of this Resize depends on the precision in which it is computed",
    'mode="cubic", padding_mode="border"': "onnx's reference and ONNX Runtime clamp at different steps of GridSample",
    "MaxRoiPool": "onnx's reference lacks it",
    "Scan<num_scan_inputs=1, body = step (float": "onnx's reference lacks the Scan of opset 8",
    "Cast<to=24": "onnx's reference rounds to float32 first, and ONNX leaves negative numbers open",
}
"""The samples that are left out, by a part of their text."""

WITHOUT_DTYPES = {
    ("DeformConv", "float64"): "onnx's reference samples in float32",
    ("DequantizeLinear", "int32"): "ONNX allows no zero point but 0 there",
    ("Attention", "int"): "ONNX's text allows no mask of integers, although its schema does",
}
"""The operators that are left out in the dtypes whose names have this part."""

SET_ASIDE = {
    "no second opinion": "ONNX Runtime cannot run the generated graph, so nothing vouches for the reference",
    "the oracles disagree": "on ordinary values the reference fails, or differs from ONNX Runtime",
    "no valid result": "the values make an index, a size or an integer divisor invalid",
}
"""The reasons for which a whole case is not judged."""
