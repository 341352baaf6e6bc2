// Gradients of the ops that look rows up in a table.

#include <numeric>

#include "ops/gradient_list.h"

namespace mindspore::ops {
namespace {

/// Moves the axes from `middle` to before `end` to the front.
Ref Rotated(Backward &op, Ref x, int64_t rank, int64_t middle, int64_t end) {
  std::vector<int64_t> perm(rank);
  std::iota(perm.begin(), perm.end(), 0);
  std::rotate(perm.begin(), perm.begin() + middle, perm.begin() + end);
  return std::ranges::is_sorted(perm) ? x : op.Op("Transpose", {x, op.Ints(perm)});
}

/// Adds the slices of `dy`, whose leading axes are those of `ids`, into `count` rows.
Ref SumByRow(Backward &op, Ref dy, Ref ids, Ref count) {
  if (op.Rank(1) != 0) return op.Op("UnsortedSegmentSum", {dy, ids, count});
  const auto one = [&](Ref x) { return op.Op("onnx.Unsqueeze", {x, op.Ints({0})}); };
  return op.Op("UnsortedSegmentSum", {one(dy), one(ids), count});
}

Ref Scalar(Backward &op, Ref x) { return op.Reshape(op.Cast(x, kNumberTypeInt64), {op.Ints({})}); }

}  // namespace

void GradientOfGather(Backward &op) {
  if (!op.KnownInts(2)) Backward::Refuse("the axis is not known until the model runs");
  const int64_t rank = op.Rank(0);
  const int64_t axis = (op.KnownInts(2)->front() + rank) % rank;
  const Ref count = Scalar(op, op.Sizes(op[0], axis, axis + 1));
  const Ref given = op.Cast(op[1], kNumberTypeInt64);
  const Ref ids = op.Where(op.Op("Less", {given, op.Number(0, kNumberTypeInt64)}), op.Add(given, count), given);
  const Ref dy = Rotated(op, op.Grad(), rank - 1 + op.Rank(1), axis, axis + op.Rank(1));
  op.Give(0, Rotated(op, SumByRow(op, dy, ids, count), rank, 1, axis + 1));
}

void GradientOfEmbeddingLookup(Backward &op) {
  const Ref count = Scalar(op, op.Sizes(op[0], 0, 1));
  const Ref rows = op.Sub(op.Cast(op[1], kNumberTypeInt64), Scalar(op, op[2]));
  const Ref ids = op.Where(op.Op("Less", {rows, count}), rows, op.Number(-1, kNumberTypeInt64));
  op.Give(0, SumByRow(op, op.Grad(), ids, count));
}

}  // namespace mindspore::ops
