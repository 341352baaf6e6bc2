// Expansions of matrix products, windowed ops and rearrangements.

#include <numeric>

#include "ops/expansion.h"
#include "ops/rule_list.h"
#include "utils/check_convert_utils.h"

namespace mindspore::ops {
namespace {

Ref Transposed(Expansion &op, Ref x, const std::vector<int64_t> &perm) {
  return op.Op("Transpose", {x, op.Ints(perm)});
}

Ref ReduceSpatial(Expansion &op, std::string_view name, Ref x) { return op.Reduce(name, x, op.Axes(2, op.Rank(0))); }

/// `block_first` says whether the place in a block varies slower along the channels than the depth.
Ref SpreadChannels(Expansion &op, Ref x, int64_t side, bool block_first) {
  const Ref batch = op.Sizes(x, 0, 1);
  const Ref depth = op.Op("onnx.Div", {op.Sizes(x, 1, 2), op.Ints({side * side})});
  const Ref image = op.Sizes(x, 2, 4);
  const Ref block = op.Ints({side, side});
  const Ref spread = block_first ? Transposed(op, op.Reshape(x, {batch, block, depth, image}), {0, 3, 4, 1, 5, 2})
                                 : Transposed(op, op.Reshape(x, {batch, depth, block, image}), {0, 1, 4, 2, 5, 3});
  return op.Reshape(spread, {batch, depth, op.Op("Mul", {image, block})});
}

}  // namespace

std::vector<Ref> ExpandGemm(Expansion &op) {
  const auto matrix = [&](size_t i, std::string_view flag) {
    if (!op.Flag(flag) || op.Rank(i) < 2) return op[i];
    std::vector<int64_t> perm(op.Rank(i));
    std::iota(perm.begin(), perm.end(), 0);
    std::swap(perm[perm.size() - 2], perm.back());
    return Transposed(op, op[i], perm);
  };
  const auto factor = [&](std::string_view name) { return op.op().HasAttr(name) ? op.Attr<float>(name) : 1.0F; };
  // Integers are scaled by fractions in float64, where their product does not wrap around before that.
  const bool widen = !kFloatTypes.contains(op.DType(0)) && (factor("alpha") != 1 || factor("beta") != 1);
  const auto real = [&](Ref x) { return widen ? op.Cast(x, kNumberTypeFloat64) : x; };
  const Ref product = op.Op("onnx.MatMul", {real(matrix(0, "transpose_a")), real(matrix(1, "transpose_b"))});
  const auto scaled = [&](Ref x, std::string_view name) {
    if (widen) return op.Op("Mul", {real(x), op.Number(factor(name), kNumberTypeFloat64)});
    return factor(name) == 1 ? x : op.Op("Mul", {x, op.Number(factor(name))});
  };
  Ref result = scaled(product, "alpha");
  if (op.Has(2) && factor("beta") != 0) result = op.Op("Add", {result, scaled(op[2], "beta")});
  return {op.Cast(result, op.DType(0))};
}

std::vector<Ref> ExpandBiasAdd(Expansion &op) {
  const auto format = op.Attr<Format>("format");
  const int64_t trailing = format == NCHW || format == NCDHW ? op.Rank(0) - 2 : 0;
  return {op.Op("Add", {op[0], op.Op("onnx.Unsqueeze", {op[1], op.Axes(1, 1 + trailing)})})};
}

std::vector<Ref> ExpandConv2D(Expansion &op) {
  const auto pair = [&](std::string_view name) {
    const std::span<const int64_t> values = op.op().IntsAttr(name);
    return MakeValue(std::vector{values[std::max<size_t>(values.size(), 2) - 2], values.back()});
  };
  const std::span<const int64_t> pad = op.op().IntsAttr("pad");
  const AttrMap attrs = {{"strides", pair("stride")},
                         {"dilations", pair("dilation")},
                         {"pads", MakeValue(std::vector{pad[0], pad[2], pad[1], pad[3]})},
                         {"auto_pad", MakeValue(op.Attr<PadMode>("pad_mode") == SAME ? "SAME_UPPER" : "NOTSET")},
                         {"group", MakeValue(op.Attr<int64_t>("group"))}};
  if (op.Attr<Format>("format") == NCHW) return {op.Op("onnx.Conv", {op[0], op[1]}, attrs)};
  const auto channels_first = [&](size_t i) { return Transposed(op, op[i], {0, 3, 1, 2}); };
  return {Transposed(op, op.Op("onnx.Conv", {channels_first(0), channels_first(1)}, attrs), {0, 2, 3, 1})};
}

std::vector<Ref> ExpandGlobalAveragePool(Expansion &op) { return {ReduceSpatial(op, "ReduceMean", op[0])}; }

std::vector<Ref> ExpandGlobalMaxPool(Expansion &op) { return {ReduceSpatial(op, "ReduceMax", op[0])}; }

std::vector<Ref> ExpandGlobalLpPool(Expansion &op) {
  const auto p = static_cast<double>(op.Attr<int64_t>("p"));
  const Ref sum = ReduceSpatial(op, "ReduceSum", op.Op("Pow", {op.Op("Abs", {op[0]}), op.Number(p)}));
  return {op.Op("Pow", {sum, op.Number(1 / p)})};
}

std::vector<Ref> ExpandDepthToSpace(Expansion &op) {
  return {SpreadChannels(op, op[0], op.Attr<int64_t>("blocksize"), op.op().StringAttr("mode") == "DCR")};
}

std::vector<Ref> ExpandDepthToSpaceInFormat(Expansion &op) {
  const auto side = op.Attr<int64_t>("block_size");
  if (op.Attr<Format>("format") == NCHW) return {SpreadChannels(op, op[0], side, true)};
  return {Transposed(op, SpreadChannels(op, Transposed(op, op[0], {0, 3, 1, 2}), side, true), {0, 2, 3, 1})};
}

std::vector<Ref> ExpandBatchToSpace(Expansion &op) {
  const auto sides = op.Attr<std::vector<int64_t>>("block_size");
  const auto crops = op.Attr<std::vector<std::vector<int64_t>>>("crops");
  const Ref block = op.Ints(sides);
  const Ref batch = op.Op("onnx.Div", {op.Sizes(op[0], 0, 1), op.Ints({sides[0] * sides[1]})});
  const Ref spread = Transposed(op, op.Reshape(op[0], {block, batch, op.Sizes(op[0], 1, 4)}), {2, 3, 4, 0, 5, 1});
  const Ref whole = op.Reshape(spread, {batch, op.Sizes(op[0], 1, 2), op.Op("Mul", {op.Sizes(op[0], 2, 4), block})});
  return {op.Op("onnx.Pad", {whole, op.Ints({0, 0, -crops[0][0], -crops[1][0], 0, 0, -crops[0][1], -crops[1][1]})})};
}

std::vector<Ref> ExpandSpaceToDepth(Expansion &op) {
  const auto side = op.Attr<int64_t>("blocksize");
  const Ref block = op.Ints({side});
  const auto blocks_along = [&](int64_t axis) { return op.Op("onnx.Div", {op.Sizes(op[0], axis, axis + 1), block}); };
  const Ref cut = op.Reshape(op[0], {op.Sizes(op[0], 0, 2), blocks_along(2), block, blocks_along(3), block});
  const Ref stacked = op.op().StringAttr("mode") == "DCR" ? Transposed(op, cut, {0, 3, 5, 1, 2, 4})
                                                          : Transposed(op, cut, {0, 1, 3, 5, 2, 4});
  const Ref depth = op.Op("Mul", {op.Sizes(op[0], 1, 2), op.Ints({side * side})});
  return {op.Reshape(stacked, {op.Sizes(op[0], 0, 1), depth, blocks_along(2), blocks_along(3)})};
}

}  // namespace mindspore::ops
