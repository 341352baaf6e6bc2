// MindSpore's matrix products, normalisations, recurrent layers and losses.

#include <array>
#include <limits>

#include "formats/mindir/reader/op_call.h"
#include "utils/checked_math.h"

namespace mindspore::mindir::reader {
namespace {

ValuePtr Float(double value) { return MakeValue(static_cast<float>(value)); }

Node Transposed(OpCall &op, const Node &x) {
  Integers order;
  while (std::ssize(order) < OpCall::Rank(x)) order.push_back(std::ssize(order));
  std::swap(order[OpCall::Axis(x, -2)], order[OpCall::Axis(x, -1)]);
  return op.Op("Transpose", {x, OpCall::List(order)});
}

Result MatMul(OpCall &op) {
  return op.Op(
    "MatMul", op.Promoted({op.Get(0), op.Get(1)}),
    {{"transpose_a", MakeValue(op.Flag({2, "transpose_a"}))}, {"transpose_b", MakeValue(op.Flag({3, "transpose_b"}))}});
}

Result BatchMatMul(OpCall &op) {
  AnfNodePtrList pair = op.Promoted({op.Get(0), op.Get(1)});
  if (op.Flag({2, "transpose_a"})) pair[0] = Transposed(op, pair[0]);
  if (op.Flag({3, "transpose_b"})) pair[1] = Transposed(op, pair[1]);
  return op.Op("onnx.MatMul", pair);
}

Result Dense(OpCall &op) {
  const Node product = op.Op("onnx.MatMul", {op[0], op.Op("Transpose", {op[1]})});
  return op.Has(2) ? op.Op("Add", {product, op[2]}) : product;
}

/// `beta * x + alpha * (a @ b)`.
Result AddProduct(OpCall &op) {
  const auto scaled = [&](const Node &x, int i) { return op.Op("Mul", {x, op.NumberLike(op.Real(i, 1), x)}); };
  const Node product = scaled(op.Op("onnx.MatMul", {op[1], op[2]}), 4);
  return op.Real(3, 1) == 0 ? product : op.Op("Add", {scaled(op[0], 3), product});
}

Result BiasAdd(OpCall &op) {
  return op.Op("BiasAdd", {op[0], op[1]}, {{"format", MakeValue(int64_t{IsChannelsLast(op, 2)})}});
}

Result Softmax(OpCall &op) {
  const Node x = op.Cast(op[0], op.DTypeAt(2, OpCall::DType(op[0])));
  return op.Op(op.target(), {x}, {{"axis", MakeValue(op.Int({1, "axis"}, -1))}});
}

/// In training, blends the batch's statistics into operands 3 and 4. The variance that is kept is the unbiased one.
AnfNodePtrList NormalizeBatch(OpCall &op, bool training, double epsilon, double momentum, bool channels_last) {
  if (!training && !channels_last) {
    const Node y = op.Op("onnx.BatchNormalization", {op[0], op[1], op[2], op[3], op[4]}, {{"epsilon", Float(epsilon)}});
    return {y, op[3], op[4], op[3], op[4]};
  }
  AnfNodePtrList results = op.Ops(
    "BatchNorm", 5, {op[0], op[1], op[2], op[3], op[4]},
    {{"is_training", MakeValue(training)}, {"epsilon", Float(epsilon)}, {"format", MakeValue(int64_t{channels_last})}});
  if (!training) return results;
  const Node count =
    op.Cast(op.Op("FloorDiv", {op.Op("onnx.Size", {op[0]}), op.Op("onnx.Size", {op[1]})}), OpCall::DType(op[4]));
  const Node one = op.NumberLike(1, count);
  const Node correction = op.Op("onnx.Div", {count, op.Op("Maximum", {op.Op("Sub", {count, one}), one})});
  const auto blend = [&](int i, const Node &fresh) {
    op.Write(i, op.Op("Add", {op.Op("Mul", {op[i], op.NumberLike(1 - momentum, op[i])}),
                              op.Op("Mul", {fresh, op.NumberLike(momentum, op[i])})}));
  };
  blend(3, results[1]);
  blend(4, op.Op("Mul", {results[2], correction}));
  return results;
}

Result BatchNorm(OpCall &op) {
  return NormalizeBatch(op, op.Flag({5, "is_training"}), op.Real({6, "epsilon"}, 1e-5), op.Real({7, "momentum"}, 0.1),
                        IsChannelsLast(op, 8));
}

Result BatchNormExt(OpCall &op) {
  if (!op.Has(1) || !op.Has(2) || !op.Has(3) || !op.Has(4)) throw Unsupported("without weights or statistics");
  return op.OnlyFirst(NormalizeBatch(op, op.Flag(5), op.Real(7, 1e-5), op.Real(6, 0.1), false)[0], 3);
}

/// A scale or a shift in the dtype of the input, or `neutral` if there is none.
Node Affine(OpCall &op, int i, double neutral, const Node &shape) {
  return op.Has(i) ? op.Cast(op[i], OpCall::DType(op[0])) : op.Expand(op.NumberLike(neutral, op[0]), shape);
}

Node NormalizeLayer(OpCall &op, int64_t axis, int scale, double epsilon) {
  const Node shape = op.Has(scale) && op.Has(scale + 1) ? nullptr : op.Shape(op[0], axis, kToEnd);
  return op.Op("onnx.LayerNormalization", {op[0], Affine(op, scale, 1, shape), Affine(op, scale + 1, 0, shape)},
               {{"axis", MakeValue(axis)}, {"epsilon", Float(epsilon)}});
}

Result LayerNorm(OpCall &op) {
  const int64_t axis = op.Int({3, "begin_norm_axis"}, 1);
  const Node y = NormalizeLayer(op, axis, 1, op.Real({5, "epsilon"}, 1e-7));
  if (!op.is_used_whole() || op.name() != "LayerNorm") return op.OnlyFirst(y, 3);
  Integers axes;
  for (int64_t i = OpCall::Axis(op[0], axis); i < OpCall::Rank(op[0]); ++i) axes.push_back(i);
  const auto mean_of = [&](const Node &x) {
    return op.Op("ReduceMean", {x, OpCall::List(axes)}, {{"keep_dims", MakeValue(true)}});
  };
  const Node mean = mean_of(op[0]);
  return AnfNodePtrList{y, mean, mean_of(op.Op("SquaredDifference", {op[0], mean}))};
}

Result GroupNorm(OpCall &op) {
  const Node channels = op.Has(2) && op.Has(3) ? nullptr : op.Shape(op[0], 1, 2);
  return op.OnlyFirst(op.Op("onnx.GroupNormalization", {op[0], Affine(op, 2, 1, channels), Affine(op, 3, 0, channels)},
                            {{"num_groups", MakeValue(op.Int(1))}, {"epsilon", Float(op.Real(4, 1e-5))}}),
                      3);
}

Result RmsNorm(OpCall &op) {
  return op.OnlyFirst(
    op.Op("onnx.RMSNormalization", {op[0], op[1]},
          {{"axis", MakeValue(-OpCall::Rank(op[1]))}, {"epsilon", Float(op.Real({2, "epsilon"}, 1e-6))}}),
    2);
}

Result L2Normalize(OpCall &op) {
  return op.Op("L2Normalize", {op[0]},
               {{"axis", MakeValue(op.Ints("axis", Integers{0}))}, {"epsilon", Float(op.Real("epsilon", 1e-4))}});
}

Result Lrn(OpCall &op) {
  return op.Op("LRN", {op[0]},
               {{"depth_radius", MakeValue(op.Int("depth_radius", 5))},
                {"bias", Float(op.Real("bias", 1))},
                {"alpha", Float(op.Real("alpha", 1))},
                {"beta", Float(op.Real("beta", 0.5))}});
}

Node Dropped(OpCall &op, double ratio) {
  return op.Op("onnx.Dropout", {op[0], op.Number(ratio, kNumberTypeFloat32), NodeOf(*Constant(MakeValue(true)))});
}

Result Glu(OpCall &op) {
  const AnfNodePtrList halves = op.Ops("onnx.Split", 2, {op[0]}, {{"axis", MakeValue(op.Int({1, "axis"}, -1))}});
  return op.Op("Mul", {halves[0], op.Op("Sigmoid", {halves[1]})});
}

/// One vector holds the input weights, the recurrent ones and the biases. A file from a GPU has two biases.
Result Lstm(OpCall &op) {
  if (op.Int("num_layers", 1) != 1 || op.Flag("bidirectional") || op.Int("proj_size", 0) != 0) {
    throw Unsupported("with several layers, two directions or a projection");
  }
  const int64_t hidden = op.Int("hidden_size");
  const Node flat = op.Reshape(op[3], OpCall::List({-1}));
  int64_t used = 0;
  const auto next = [&](int64_t columns) {
    const int64_t start = std::exchange(used, CheckedAdd(used, CheckedMul(CheckedMul(4, hidden), columns)));
    const Node gates = op.Reshape(op.Slice(flat, 0, start, used), OpCall::List({4, hidden, columns}));
    // MindSpore's order is input, forget, cell, output, and ONNX's is input, output, forget, cell.
    return op.Reshape(op.Op("Gather", {gates, OpCall::List({0, 3, 1, 2}), OpCall::Index(0)}),
                      OpCall::List({1, -1, columns}));
  };
  const Node input_weights = next(op.Int("input_size"));
  const Node recurrent_weights = next(hidden);
  Node bias = ConstantNode(kNone);
  if (op.Flag("has_bias", true)) {
    const Node first = next(1);
    const Node second =
      OpCall::FixedSize(flat, 0) > used ? next(1) : op.Expand(op.NumberLike(0, first), op.Shape(first));
    bias = op.Reshape(op.Concat({first, second}, 1), OpCall::List({1, -1}));
  }
  const AnfNodePtrList results =
    op.Ops("onnx.LSTM", 3, {op[0], input_weights, recurrent_weights, bias, ConstantNode(kNone), op[1], op[2]},
           {{"hidden_size", MakeValue(hidden)}});
  // The last two are the workspace of the gradient.
  const Node reserved = op.Expand(op.NumberLike(0, op[0]), OpCall::List({1, 1}));
  return AnfNodePtrList{op.Op("onnx.Squeeze", {results[0], OpCall::List({1})}), results[1], results[2], reserved,
                        reserved};
}

/// Reverses the first `lengths[b]` steps of each sequence.
Result ReverseSequence(OpCall &op) {
  const int64_t time = OpCall::Axis(op[0], op.Int("seq_dim"));
  const auto along = [&](const Node &vector, int64_t axis) {
    Integers shape(OpCall::Rank(op[0]), 1);
    shape[axis] = -1;
    return op.Reshape(vector, OpCall::List(shape));
  };
  const Node steps = along(op.Count(op.Size(op[0], time)), time);
  const Node lengths = along(op.Cast(op[1], kNumberTypeInt64), OpCall::Axis(op[0], op.Int("batch_dim", 0)));
  const Node mirrored = op.Op("Sub", {op.Op("Sub", {lengths, OpCall::Index(1)}), steps});
  const Node sources = op.Op("Where", {op.Op("Less", {steps, lengths}), mirrored, steps});
  return op.Op("onnx.GatherElements", {op[0], op.Expand(sources, op.Shape(op[0]))}, {{"axis", MakeValue(time)}});
}

Node Total(OpCall &op, const Node &losses, int i) {
  const std::string_view reduction = op.Choice({i, "reduction"}, {"sum", "mean", "none"}, "mean");
  return reduction == "none" ? losses : op.Op(reduction == "sum" ? "ReduceSum" : "ReduceMean", {losses});
}

Node LogProbabilities(OpCall &op) { return op.Op("onnx.LogSoftmax", {op[0]}); }

Result CrossEntropy(OpCall &op) {
  const Node sum = op.Op("ReduceSum", {op.Op("Mul", {LogProbabilities(op), op[1]}), OpCall::List({-1})});
  return AnfNodePtrList{op.Op("Neg", {sum}), op.Op("Sub", {op.Op("onnx.Softmax", {op[0]}), op[1]})};
}

Result SparseCrossEntropy(OpCall &op) {
  if (op.Flag("is_grad")) {
    const Node hits = op.Op("Equal", {op.Count(op.Size(op[0], 1)), op.Unsqueeze(op.Cast(op[1], kNumberTypeInt64), 1)});
    const Node excess = op.Op("Sub", {op.Op("onnx.Softmax", {op[0]}), op.Cast(hits, OpCall::DType(op[0]))});
    return op.Op("onnx.Div", {excess, op.Cast(op.Size(op[0], 0), OpCall::DType(op[0]))});
  }
  const Node picked =
    op.Op("onnx.GatherElements", {LogProbabilities(op), op.Unsqueeze(op[1], 1)}, {{"axis", MakeValue(1)}});
  return op.Op("Neg", {op.Op("ReduceMean", {picked})});
}

/// From the logarithms of the probabilities of yes and no. Operand 1 is the target and operand 2 the weight.
Node BinaryLoss(OpCall &op, const Node &log_yes, const Node &log_no) {
  const Node others = op.Op("Sub", {op.NumberLike(1, op[1]), op[1]});
  const Node loss = op.Op("Neg", {op.Op("Add", {op.Op("Mul", {op[1], log_yes}), op.Op("Mul", {others, log_no})})});
  return op.Has(2) ? op.Op("Mul", {loss, op[2]}) : loss;
}

Result BinaryCrossEntropy(OpCall &op) {
  const auto log = [&](const Node &x) { return op.Op("Log", {op.Op("Add", {x, op.NumberLike(1e-12, x)})}); };
  return Total(op, BinaryLoss(op, log(op[0]), log(op.Op("Sub", {op.NumberLike(1, op[0]), op[0]}))), 3);
}

Result BinaryCrossEntropyWithLogits(OpCall &op) {
  const auto log_sigmoid_of_minus = [&](const Node &x) { return op.Op("Neg", {op.Op("Softplus", {x})}); };
  const Node log_yes = log_sigmoid_of_minus(op.Op("Neg", {op[0]}));
  return Total(op, BinaryLoss(op, op.Has(3) ? op.Op("Mul", {log_yes, op[3]}) : log_yes, log_sigmoid_of_minus(op[0])),
               4);
}

Result SmoothL1Loss(OpCall &op) {
  const double beta = op.Real({2, "beta"}, 1);
  const Node gap = op.Op("Abs", {op.Op("Sub", {op[0], op[1]})});
  const Node near = op.Op("Mul", {op.Op("Square", {gap}), op.NumberLike(0.5 / beta, gap)});
  const Node far = op.Op("Sub", {gap, op.NumberLike(0.5 * beta, gap)});
  const Node losses = op.Op("Where", {op.Op("Less", {gap, op.NumberLike(beta, gap)}), near, far});
  return op.Has({3, "reduction"}) ? Total(op, losses, 3) : losses;
}

constexpr auto kLayerMappings = std::to_array<Mapping>({
  {"MatMul", MatMul},
  {"BatchMatMul MatMulExt BatchMatMulExt Mm Mv Dot", BatchMatMul},
  {"Dense", Dense},
  {"Addmm Baddbmm Addmv", AddProduct},
  {"Outer Ger", [](OpCall &op) -> Result { return op.Op("Mul", {op.Unsqueeze(op[0], 1), op[1]}); }},
  {"BiasAdd", BiasAdd},
  {"Softmax", Softmax, "onnx.Softmax"},
  {"LogSoftmax LogSoftmaxExt", Softmax, "onnx.LogSoftmax"},
  {"GLU", Glu},
  {"BatchNorm", BatchNorm},
  {"BatchNormExt", BatchNormExt},
  {"LayerNorm LayerNormV3", LayerNorm},
  {"LayerNormExt",
   [](OpCall &op) -> Result {
     return op.OnlyFirst(NormalizeLayer(op, -OpCall::FixedSize(op.SizesAt(1), 0), 2, op.Real(4, 1e-5)), 3);
   }},
  {"GroupNorm", GroupNorm},
  {"RmsNorm", RmsNorm},
  {"L2Normalize", L2Normalize},
  {"LRN", Lrn},
  {"Dropout", [](OpCall &op) -> Result { return op.OnlyFirst(Dropped(op, 1 - op.Real({1, "keep_prob"}, 0.5)), 2); }},
  {"LSTM", Lstm},
  {"ReverseSequence", ReverseSequence},
  {"SoftmaxCrossEntropyWithLogits", CrossEntropy},
  {"SparseSoftmaxCrossEntropyWithLogits", SparseCrossEntropy},
  {"BinaryCrossEntropy", BinaryCrossEntropy},
  {"BCEWithLogitsLoss", BinaryCrossEntropyWithLogits},
  {"SmoothL1Loss", SmoothL1Loss},
});

}  // namespace

std::span<const Mapping> LayerMappings() { return kLayerMappings; }

}  // namespace mindspore::mindir::reader
