"""A faulty node for each constraint that a rule checks."""

import re

import pytest

import primir
from tests.python.ops.models import INT64_MAX, branches, make_model

DTYPES = {"f": "float", "h": "float16", "i": "int64", "j": "int32", "b": "bool"}
OPERAND = re.compile(r"\b([fhijb])\[([\w,]*)\]")
ONES = [1] * 65
BATCH_NORM = "f[2,3,4], f[3], f[3], f[3]"
RNN = "f[5,2,3], f[1,4,3], f[1,4,4]"
LSTM = "f[5,2,3], f[1,16,3], f[1,16,4]"
NO = '""'

# An operand such as `f[2,n]` is an input of that dtype and shape. A third entry is the opset.
SHAPE_FAULTS = [
    # Einstein summation and determinants.
    ('Einsum<equation="i.j">(f[2,3])', "each term must be letters and at most one '...'"),
    ('Einsum<equation="ij->ii">(f[2,3])', "each label of the result must occur in it once"),
    ('Einsum<equation="ij->k">(f[2,3])', "each label of the result must occur in it once, and in an operand"),
    ('Einsum<equation="i,i">(f[2])', "needs 2 operands, but has 1"),
    ('Einsum<equation="...ij">(f[2])', "the term '...ij' must label each axis of float32[2]"),
    ('Einsum<equation="...i,...i">(f[2,3], f[2,2,3])', "equally many axes in each term, but does for 1 and 2"),
    ('Einsum<equation="ii">(f[1,3])', "the axes 'i' of inputs[0] must have one size, but have 1 and 3"),
    ('Einsum<equation="ij,jk">(f[2,3], f[2,3])', "the axes 'j' must have one size, but have 3 and 2"),
    ("Det(f[3])", "x must have rank 2 or more"),
    ("Det(f[2,3])", "the matrices must be square, but are 2 by 3"),
    # Signals.
    ("DFT(f[2])", "x must have rank 2 or more"),
    ("DFT(f[4,3])", "size 1 for real numbers or 2 for complex ones, but has 3"),
    ("DFT<onesided=1>(f[4,2])", "needs real input"),
    ("DFT<onesided=1, inverse=1>(f[4,1])", "needs complex input"),
    ("DFT<onesided=1, inverse=1>(f[0,2])", "axis 0 of size 0 is too short"),
    ("DFT(f[4,1], 0)", "length must be 1 or more, but is 0"),
    ("DFT(f[4,1], 4, -1)", "axis -1 holds the parts of the numbers"),
    ("STFT(f[1,8,1], 0)", "frame_step must be 1 or more"),
    ("STFT(f[1,8,3], 2)", "or 2 for complex ones, but has 3"),
    ("STFT(f[1,8,1], 2, f[4], 5)", "frame_length is 5, but window has 4 entries"),
    ("STFT(f[1,8,1], 2, f[0])", "a frame must have 1 sample or more"),
    ("STFT(f[1,8,1], 2, f[9])", "a frame has 9 samples, but the signal only 8"),
    ("HannWindow(-1)", "size must be 0 or more, but is -1"),
    ("MelWeightMatrix(-1, 16, 8000, 0.0, 4000.0)", "bands must be 0 or more"),
    ("MelWeightMatrix(4, 16, 0, 0.0, 4000.0)", "sample_rate must be 1 or more"),
    ("MelWeightMatrix(4, 16, 8000, f[2], 4000.0)", "lower_hertz must have one element"),
    # Sampling.
    ("GridSample(f[1,2,3,3], f[1,4,4,3])", "the grid must be [1, ..., 2]"),
    ("GridSample(f[1,2,3,3], f[2,4,4,2])", "the grid must be [1, ..., 2]"),
    ("GridSample(f[1,2,3], f[1,4,1])", "x must have rank 4", 16),
    ("AffineGrid(f[1,2,3], [1, 1, 4])", "size must have 4 or 5 entries, but has 3"),
    ("AffineGrid(f[1,2,3], [2, 1, 4, 4])", "theta has 1 maps, but size 2 images"),
    ("AffineGrid(f[1,2,3], [1, 1, 4, 4, 4])", "theta must have the shape [1, 3, 4]"),
    ("AffineGrid(f[1,2,3], [1, 1, 4, -4])", "has a negative entry"),
    ("DeformConv(f[1,2,4,4], f[3,2,2,2], f[1,4,3,3])", "offset must have the shape [1, 8, 3, 3]"),
    ("DeformConv(f[1,2,4,4], f[3,2,2,2], f[1,8,3,3], f[2])", "bias must have the shape [3]"),
    ("DeformConv(f[1,2,4,4], f[3,2,2,2], f[1,8,3,3], f[3], f[1,8,3,3])", "mask must have the shape [1, 4, 3, 3]"),
    ("DeformConv<offset_group=3>(f[1,2,4,4], f[3,2,2,2], f[1,24,3,3])", "2 channels cannot form 3 equal offset groups"),
    ("Col2Im(f[1,4,8], [4, 4], [2, 2])", "x has 8 blocks, but the image [4, 4] has 9"),
    ("Col2Im(f[1,5,9], [4, 4], [2, 2])", "no multiple of the 4 elements of a block"),
    ("Col2Im(f[1,4,9], [4, 4], [2])", "block_shape must have the shape [2]"),
    ("Col2Im(f[1,4,9], [4, 4], [2, 0])", "the entries of block_shape must be 1 or more"),
    ("MaxUnpool<kernel_shape=[2]>(f[1,1,3], i[1,1,4])", "indices must have the shape [1, 1, 3]"),
    ("MaxUnpool<kernel_shape=[2]>(f[1,1,3], i[1,1,3], [6])", "output_shape must have the shape [3]"),
    ("MaxUnpool<kernel_shape=[2], pads=[3, 3]>(f[1,1,3], i[1,1,3])", "has a negative size"),
    ("MaxRoiPool<pooled_shape=[2, 2]>(f[1,1,4,4], f[3,4])", "rois must have the shape [3, 5]"),
    ("MaxRoiPool<pooled_shape=[2]>(f[1,1,4,4], f[3,5])", "pooled_shape must have length 2"),
    ("CenterCropPad(f[3,4], [2])", "shape must have the shape [2]"),
    ("CenterCropPad<axes=[1]>(f[3,4], [-2])", "the size -2 is negative"),
    # Losses, order and random draws.
    ("NegativeLogLikelihoodLoss(f[2,3,4], i[2,3])", "target must have the shape [2, 4]"),
    ("NegativeLogLikelihoodLoss(f[2,0], i[2])", "there is no class for the targets to name"),
    ("SoftmaxCrossEntropyLoss(f[2,3], i[2], f[2])", "weight must have the shape [3]"),
    ("LogCumSumExp<axis=1>(f[2])", "axis 1 is out of range", 29),
    ("ReverseSequence<batch_axis=0>(f[2,3], i[2])", "must be 0 and the other 1, but they are 0 and 0"),
    ("ReverseSequence(f[2,3], i[2])", "lengths must have the shape [3]"),
    ("ReverseSequence(f[2,3], [1, 2, 3])", "a length is 3, but there are 2 steps"),
    ("Unique<axis=2>(f[2,3])", "axis 2 is out of range"),
    ("RandomNormal<shape=[2, -1]>()", "the result would have the shape [2, -1]"),
    ("Multinomial(f[2,0])", "there is no class to draw"),
    ("Multinomial<sample_size=0>(f[2,3])", "sample_size must be 1 or more"),
    # Broadcasting.
    ("Add(f[2,3], f[4])", "the shapes [2, 3] and [4] do not broadcast: on axis -1, 3 and 4 differ"),
    ("Add(f[0], f[2])", "0 and 2 differ and neither is 1"),
    ("Where(b[2], f[1], f[3])", "2 and 3 differ"),
    ("Max(f[n,2], f[1], f[3])", "2 and 3 differ"),
    ("PRelu(f[2,1], f[3])", "slope must broadcast to [2, 1], but has the shape [3]"),
    ("PRelu(f[3], f[1,3])", "slope must broadcast to [3]"),
    ("Expand(f[3], [2, -1])", "the shape [2, -1] has a negative size"),
    ("Expand(f[3], [2])", "3 and 2 differ"),
    ("Expand(f[3], [[3]])", "shape must have rank 1, but has rank 2"),
    ("Clip(f[3], f[2])", "min must have one element, but has the shape [2]"),
    (f"Clip(f[3], {NO}, f[0])", "max must have one element"),
    ("Dropout(f[3], f[2])", "ratio must have one element"),
    ("Div([4], [0])", "an integer is divided by zero"),
    ("Mod([4], [0])", "an integer is divided by zero"),
    # Creating.
    ("ConstantOfShape([2, -3])", "the shape [2, -3] has a negative size"),
    ("ConstantOfShape<value=float[2] {1, 2}>([2])", "the attribute value must have one element"),
    (f"ConstantOfShape([{2**40}, {2**40}])", "overflows 64 bits"),
    (f"ConstantOfShape({ONES})", "a rank of 65 is above the limit of 64"),
    ("Range(0, 5, 0)", "delta is 0"),
    ("Range([0, 1], 5, 1)", "start must have one element"),
    ("Range(0.0, 1e18, 0.001)", "overflows 64 bits"),
    ("EyeLike(f[2,3,4])", "x must have rank 2, but has rank 3"),
    ("OneHot(i[2], 3, f[3])", "values must have the shape [2]"),
    ("OneHot(i[2], -3, f[2])", "the depth -3 is negative"),
    ("OneHot(i[2], [3, 3], f[2])", "depth must have one element"),
    ("OneHot<axis=2>(i[2], 3, f[2])", "axis 2 is out of range for rank 2"),
    # Axes.
    ("Flatten<axis=3>(f[2,3])", "axis 3 is out of range for rank 2"),
    ("Squeeze(f[1,3], [1])", "axis 1 must have the size 1, but has 3"),
    ("Squeeze(f[1,3], [-3])", "axis -3 is out of range for rank 2"),
    ("Squeeze(f[1,3], [[0]])", "axes must have rank 1, but has rank 2"),
    ("Unsqueeze(f[3], [2])", "axis 2 is out of range for rank 2"),
    ("Unsqueeze(f[3], [0, -3])", "[0, -3] names axis 0 twice"),
    (f"Unsqueeze(f[3], {list(range(64))})", "a rank of 65 is above the limit of 64"),
    ("Transpose<perm=[1, 0]>(f[2,3,4])", "perm is [1, 0], but x has rank 3"),
    ("Transpose<perm=[1, 1]>(f[2,3])", "[1, 1] names axis 1 twice"),
    # Reshape.
    ("Reshape(f[2,3], [4, 2])", "x has 6 elements, but the shape [4, 2] has 8"),
    ("Reshape(f[n,3], [0, 4])", "x has 3*n elements, but the shape [n, 4] has 4*n"),
    ("Reshape(f[2,3], [-1, -1])", "the shape [-1, -1] has more than one -1"),
    ("Reshape(f[2,3], [-2, 3])", "has the negative size -2"),
    ("Reshape(f[2,3], [-1, 4])", "x has 6 elements, which the other sizes of [-1, 4] do not divide"),
    ("Reshape(f[6], [6, 0])", "the 0 on axis 1 of [6, 0] copies an axis that x does not have"),
    ("Reshape(f[0,3], [0, -1])", "the -1 in [0, -1] is ambiguous"),
    ("Reshape<allowzero=1>(f[0,3], [-1, 0])", "the -1 in [-1, 0] is ambiguous"),
    (f"Reshape(f[1], {ONES})", "a rank of 65 is above the limit of 64"),
    # Rearranging.
    ("Tile(f[2,3], [2])", "multiples must have the shape [2] (one entry for each axis of x)"),
    ("Tile(f[2,3], [2, -1])", "the multiples [2, -1] include a negative one"),
    (f"Tile(f[2], [{INT64_MAX}])", "overflows 64 bits"),
    ("Concat<axis=0>(f[2,3], f[2,4])", "may differ only on axis 0, but on axis 1 they have 3 and 4"),
    ("Concat<axis=0>(f[2,3], f[3])", "inputs[1] must have rank 2, but has rank 1"),
    ("Concat<axis=0>(f[], f[])", "axis 0 is out of range for rank 0"),
    (f"Concat<axis=0>(f[2], {NO}, f[2])", "the operand inputs[1] is missing"),
    ("y, z = Split(f[5])", "a size of 5 cannot be split into 2 equal parts", 13),
    ("y, z = Split<num_outputs=3>(f[6])", "num_outputs is 3, but there are 2 results"),
    ("y, z, w = Split<num_outputs=3>(f[1])", "2 parts of 1 already exceed the size 1"),
    ("y, z = Split<num_outputs=2>(f[4], [2, 2])", "takes either sizes or num_outputs, not both"),
    ("y, z = Split(f[4], [4])", "sizes must have the shape [2]"),
    ("y, z = Split(f[4], [5, -1])", "the sizes [5, -1] include a negative one"),
    ("y, z = Split(f[4], [1, 2])", "add up to 3, but the axis has the size 4"),
    ("y, z = Split<axis=1>(f[4], [2, 2])", "axis 1 is out of range"),
    ("Slice(f[4], [0], [4], [0], [0])", "a step is 0"),
    ("Slice(f[4,4], [0, 0], [4])", "ends must have the shape [2]"),
    ("Slice(f[4,4], [0], [4], [0, 1])", "axes must have the shape [1]"),
    ("Slice(f[4,4], [0], [4], [0], [1, 1])", "steps must have the shape [1]"),
    ("Slice(f[4,4], [0, 0], [4, 4], [1, -1])", "names axis 1 twice"),
    ("Slice(f[4], [0, 0], [4, 4])", "axis 1 is out of range for rank 1"),
    ("Pad(f[2,3], [1, 1])", "pads must have the shape [4]"),
    ("Pad(f[2], [-2, -1])", "the pads [-2, -1] remove more than the size 2 of axis 0"),
    ("Pad(f[2], [1, 1], f[2])", "value must have one element"),
    (f"Pad(f[2], [1, 1], {NO}, [1])", "axis 1 is out of range"),
    ('Pad<mode="mirror">(f[2], [1, 1])', "expected one of constant, reflect, edge, wrap"),
    ("Trilu(f[3])", "x must have rank 2 or more, but has rank 1"),
    ("Trilu(f[3,3], [1, 2])", "k must have one element"),
    ("DepthToSpace<blocksize=2>(f[1,6,2,2])", "6 channels do not fill blocks of 2 by 2"),
    ("DepthToSpace<blocksize=0>(f[1,4,2,2])", "the attribute blocksize must be 1 or more, but is 0"),
    ("DepthToSpace<blocksize=2>(f[4,2,2])", "x must have rank 4"),
    ("SpaceToDepth<blocksize=2>(f[1,1,4,5])", "the size 5 of axis 3 is no multiple of 2"),
    ("SpaceToDepth(f[1,1,4,4])", "the attribute blocksize is missing"),
    # Indexing.
    ("Gather(f[3], 3)", "the index 3 is out of range for axis 0 of size 3"),
    ("Gather<axis=1>(f[n,3], [0, -4])", "the index -4 is out of range for axis 1 of size 3"),
    ("Gather(f[], 0)", "x must have rank 1 or more"),
    ("Gather<axis=1>(f[3], 0)", "axis 1 is out of range"),
    ("GatherElements(f[3,3], i[3])", "indices must have rank 2"),
    ("GatherElements(f[3,3], i[3,4])", "on axis 1 indices has the size 4, but x only 3"),
    ("GatherElements(f[3], [3])", "the index 3 is out of range"),
    ("GatherND(f[3,3], i[2,3])", "each row of indices has 3 entries, but x has only 2 axes"),
    ("GatherND(f[3,2], [[2, 2]])", "the index 2 is out of range for axis 1 of size 2"),
    ("GatherND(f[3], i[])", "indices must have rank 1 or more"),
    ("GatherND<batch_dims=2>(f[3,3], i[3,1])", "the attribute batch_dims is 2"),
    ("GatherND<batch_dims=1>(f[3,3], i[2,1])", "on batch axis 0 indices has the size 2, but x has 3"),
    ("ScatterElements(f[3,3], i[2,3], f[3,3])", "updates must have the shape [2, 3] (that of indices)"),
    ("ScatterND(f[3,4], i[2,1], f[2,3])", "updates must have the shape [2, 4]"),
    ("Compress(f[], b[1])", "x must have rank 1 or more"),
    ("Compress(f[2], b[1,2])", "condition must have rank 1"),
    ("Compress<axis=1>(f[2], b[2])", "axis 1 is out of range"),
    # Products.
    ("MatMul(f[n,3], f[4,5])", "the inner sizes must be equal, but a gives 3 and b gives 4"),
    ("MatMul(f[], f[1])", "a must have rank 1 or more"),
    ("MatMul(f[1], f[])", "b must have rank 1 or more"),
    ("MatMul(f[2,1,1], f[3,1,1])", "2 and 3 differ"),
    ("Gemm<transB=1>(f[2,3], f[3,4])", "a gives 3 and b gives 4"),
    ("Gemm(f[1,2,3], f[3,4])", "a must have rank 2"),
    ("Gemm(f[], f[3,4])", "a must have rank 1 or more", 29),
    ("Gemm(f[3], f[1,3,4])", "b must have rank 2", 29),
    ("Gemm(f[2,3], f[3,4], f[2])", "c must broadcast to [2, 4]"),
    # Reducing.
    ("ReduceSum(f[2,3], [2])", "axis 2 is out of range for rank 2"),
    ("ArgMax<axis=-3>(f[2,3])", "axis -3 is out of range"),
    ("ArgMin(f[0,3])", "axis 0 is empty"),
    ("CumSum(f[], 0)", "x must have rank 1 or more"),
    ("CumSum(f[2], 1)", "axis 1 is out of range"),
    ("CumSum(f[2], [0, 0])", "axis must have one element"),
    ("y, z = TopK(f[n,3], [4])", "k is 4, but axis 1 has only the size 3"),
    ("y, z = TopK(f[3], [-1])", "k is -1, which is negative"),
    # Normalising.
    ("Softmax<axis=2>(f[2,3])", "axis 2 is out of range"),
    ("LogSoftmax(f[3])", "axis 1 is out of range", 11),
    ("LpNormalization<p=3>(f[3])", "the attribute p must be 1 or 2, but is 3"),
    ("MeanVarianceNormalization(f[2,3,4])", "axis 3 is out of range"),
    ("LRN<size=0>(f[1,3,4,4])", "the attribute size must be 1 or more"),
    ("LRN<size=3>(f[3])", "x must have rank 2 or more"),
    (f"BatchNormalization({BATCH_NORM}, f[4])", "variance must have the shape [3] (one entry for each channel of x)"),
    (f"BatchNormalization<spatial=0>({BATCH_NORM}, f[3])", "scale must have the shape [3, 4]", 7),
    (f"y, m, v = BatchNormalization({BATCH_NORM}, f[3])", "gives 1 result without training_mode, but has 3"),
    ("BatchNormalization(f[], f[1], f[1], f[1], f[1])", "x must have rank 1 or more"),
    ("InstanceNormalization(f[2,3,4], f[4], f[3])", "scale must have the shape [3]"),
    ("InstanceNormalization(f[2,3,4], f[3], f[4])", "bias must have the shape [3]"),
    ("GroupNormalization<num_groups=2>(f[2,3,4], f[3], f[3])", "3 channels cannot form 2 equal groups"),
    ("GroupNormalization<num_groups=0>(f[2,4,4], f[4], f[4])", "num_groups must be 1 or more"),
    ("GroupNormalization<num_groups=2>(f[2,4,4], f[2], f[2])", "scale must have the shape [4]"),
    ("GroupNormalization<num_groups=2>(f[2,4,4], f[4], f[4])", "(one entry for each group)", 18),
    ("LayerNormalization(f[2,3], f[2])", "scale must broadcast to [2, 3]"),
    ("LayerNormalization(f[2,3], f[3], f[2])", "bias must broadcast to [2, 3]"),
    ("RMSNormalization<axis=2>(f[2,3], f[3])", "axis 2 is out of range"),
    # Windows.
    ("Conv(f[1,3], f[4,3])", "x must have rank 3 or more"),
    ("Conv(f[1,3,8,8], f[4,3,3])", "weight must have rank 4"),
    ("Conv(f[n,3,8], f[4,2,3])", "x has 3 channels, but weight expects 2"),
    ("Conv<group=2>(f[1,4,8], f[3,2,3])", "3 output channels cannot form 2 equal groups"),
    ("Conv<group=0>(f[1,4,8], f[4,4,3])", "the attribute group must be 1 or more"),
    ("Conv(f[1,3,8], f[4,3,3], f[3])", "bias must have the shape [4]"),
    ("Conv(f[1,3,8], f[4,3,0])", "the kernel [0] is empty"),
    ("Conv<dilations=[2], pads=[1, 0]>(f[1,3,3], f[4,3,3])", "spans 5, more than the input's 3 and its padding of 1"),
    ("Conv<kernel_shape=[2]>(f[1,3,8], f[4,3,3])", "kernel_shape is [2], but the kernel of weight is [3]"),
    ("Conv<strides=[1, 1]>(f[1,3,8], f[4,3,3])", "the attribute strides must have length 1, but is [1, 1]"),
    ("Conv<strides=[0]>(f[1,3,8], f[4,3,3])", "the attribute strides must be 1 or more"),
    ("Conv<pads=[-1, 0]>(f[1,3,8], f[4,3,3])", "the attribute pads must be 0 or more"),
    ('Conv<pads=[1, 1], auto_pad="VALID">(f[1,3,8], f[4,3,3])', "pads cannot be combined with auto_pad VALID"),
    ("ConvTranspose(f[1,3,8], f[4,3,3])", "x has 3 channels, but weight expects 4"),
    ("ConvTranspose<group=2>(f[1,3,8], f[3,3,3])", "3 input channels cannot form 2 equal groups"),
    ("ConvTranspose<group=2>(f[1,4,8], f[4,3,3], f[3])", "bias must have the shape [6]"),
    ("ConvTranspose<output_padding=[1]>(f[1,3,8], f[3,3,3])", "must be below the stride or the dilation"),
    ("ConvTranspose<output_shape=[9, 9]>(f[1,3,8], f[3,3,3])", "output_shape must have length 1"),
    ("ConvTranspose<pads=[2, 2]>(f[1,3,1], f[3,3,3])", "on axis 2 the padding of 4 leaves the size -1"),
    ("MaxPool<kernel_shape=[2]>(f[1,3])", "x must have rank 3 or more"),
    ("MaxPool<kernel_shape=[2]>(f[1,3,8,8])", "kernel_shape must have length 2"),
    ("AveragePool<kernel_shape=[5]>(f[1,3,2])", "the window spans 5, far more than the input's 2"),
    ("GlobalMaxPool(f[3])", "x must have rank 2 or more"),
    # Images.
    ("Resize(f[2,2])", "needs either scales or sizes"),
    (f"Resize(f[2,2], {NO}, [1.0, 1.0], [2, 2])", "takes either scales or sizes, not both"),
    (f"Resize(f[2,2], {NO}, [2.0])", "scales must have the shape [2]"),
    (f"Resize(f[2,2], {NO}, [1.0, 0.0])", "the scale 0 is not positive"),
    (f"Resize(f[8], {NO}, [1e18])", "overflows 64 bits"),
    (f"Resize(f[2,2], {NO}, {NO}, [2, -1])", "the sizes [2, -1] include a negative one"),
    (f"Resize<axes=[1, 1]>(f[2,2], {NO}, [2.0, 2.0])", "names axis 1 twice"),
    ('Resize<coordinate_transformation_mode="tf_crop_and_resize">(f[2], f[3], [2.0])', "roi must have the shape [2]"),
    ("RoiAlign(f[1,3,8], f[2,4], i[2])", "x must have rank 4"),
    ("RoiAlign(f[1,3,8,8], f[2,5], i[2])", "rois must have the shape [2, 4]"),
    ("RoiAlign(f[1,3,8,8], f[2,4], i[3])", "batch_indices must have the shape [2]"),
    ("RoiAlign<sampling_ratio=-1>(f[1,3,8,8], f[2,4], i[2])", "sampling_ratio is negative"),
    ("RoiAlign<output_width=0>(f[1,3,8,8], f[2,4], i[2])", "output_width must be 1 or more"),
    ("NonMaxSuppression(f[1,5,4], f[1,2,6])", "boxes must have the shape [1, 6, 4]"),
    ("NonMaxSuppression(f[1,5,4], f[1,5])", "scores must have rank 3"),
    ("NonMaxSuppression(f[1,5,4], f[1,2,5], i[2])", "max_per_class must have one element"),
    ("NonMaxSuppression<center_point_box=2>(f[1,5,4], f[1,2,5])", "center_point_box must be 0 or 1"),
    # Recurrent layers.
    ("RNN(f[5,3], f[1,4,3], f[1,4,4])", "x must have rank 3"),
    (f"RNN<hidden_size=0>({RNN})", "hidden_size must be 1 or more"),
    (f"GRU<hidden_size=4>({RNN})", "w must have the shape [1, 12, 3]"),
    (f'RNN<direction="bidirectional">({RNN})', "w must have the shape [2, 4, 3]"),
    ("RNN(f[5,2,3], f[1,4,3], f[1,5,4])", "r must have the shape [1, 4, 4]"),
    (f"RNN({RNN}, f[1,4])", "bias must have the shape [1, 8]"),
    (f"RNN({RNN}, {NO}, j[5])", "lengths must have the shape [2]"),
    (f"RNN<layout=1>({RNN}, {NO}, {NO}, f[1,5,4])", "initial_h must have the shape [5, 1, 4]"),
    (f"LSTM({LSTM}, {NO}, {NO}, {NO}, f[1,2,3])", "initial_c must have the shape [1, 2, 4]"),
    (f"LSTM({LSTM}, {NO}, {NO}, {NO}, {NO}, f[1,16])", "peepholes must have the shape [1, 12]"),
    (f'LSTM<activations=["Tanh"]>({LSTM})', "activations must have 3 entries, but has 1"),
    (f"If{branches('r1 = Neg(1.0)', 'r0 = Neg(2.0)')}(b[2])", "condition must have one element"),
]

DTYPE_FAULTS = [
    ("BitCast<to=7>(f[2])", "float32 has 32 bits, but int64 has 64", 26),
    ("RandomUniformLike(i[2])", "but would be int64"),
    ("Tile(f[2], j[1])", "multiples must be int64 in this version of the op, but is int32"),
    ("Add(f[2], h[2])", "x and y must have the same dtype, but are float32 and float16"),
    ("Concat<axis=0>(i[2], i[2], j[2])", "inputs[0] and inputs[2] must have the same dtype"),
    ("Sigmoid(i[2])", "but is int64"),
    ("Relu(i[2])", "in this version of the op, but is int64", 13),
    ("Where(f[2], f[2], f[2])", "condition must be bool, but is float32"),
    ("Reshape(f[2], j[1])", "shape must be int64, but is int32"),
    ("Slice(f[2], i[1], j[1])", "starts and ends must have the same dtype"),
    ("Cast<to=14>(f[2])", "but would be complex64"),
    ("EyeLike<dtype=8>(f[2,2])", "but would be string"),
    ("y, mean = LayerNormalization<stash_type=10>(f[2], f[2])", "but would be float16"),
    (f"If{branches('r1 = Neg(1.0)', 'r0 = Neg(2)')}(b[])", "the branches disagree"),
]


def model_of_node(node, *opset):
    inputs = []

    def declare(match):
        inputs.append(f"{DTYPES[match[1]]}{f'[{match[2]}]' if match[2] else ''} in{len(inputs)}")
        return f"in{len(inputs) - 1}"

    body = OPERAND.sub(declare, node if node.startswith("y") else f"y = {node}")
    return make_model(", ".join(inputs), body, *opset)


@pytest.mark.parametrize(
    ("error", "fault"),
    [
        pytest.param(error, fault, id=fault[0][:70])
        for error, faults in ((primir.ShapeError, SHAPE_FAULTS), (primir.DTypeError, DTYPE_FAULTS))
        for fault in faults
    ],
)
def test_a_fault_is_named_at_its_node(error, fault):
    node, message, *opset = fault
    model = model_of_node(node, *opset)
    with pytest.raises(error) as caught:
        primir.check(model)
    (diagnostic,) = caught.value.report.diagnostics
    headline = diagnostic.message.splitlines()[0]
    assert headline.startswith(f"{model.graph.node[0].op_type} 'y': ")
    assert message in headline


def test_training_statistics_may_be_left_out():
    model = model_of_node(f"y, {NO}, {NO} = BatchNormalization<training_mode=1>({BATCH_NORM}, f[3])")
    assert [output.shape for output in primir.check(model).outputs] == [(2, 3, 4)]
