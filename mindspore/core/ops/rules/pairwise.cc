#include <algorithm>

#include "ops/rules/common.h"

namespace mindspore::ops {
namespace {

/// An operand cut into sub-arrays.
struct Cut {
  DimVector kept;
  DimVector spanned;
};

Cut CutAlong(const Inference &op, size_t i, std::span<const int64_t> listed) {
  const IntVector axes = op.Axes(listed, op.Rank(i));
  Cut cut;
  for (int64_t axis = 0; const Dim size : op.Dims(i)) {
    (std::ranges::find(axes, axis++) != axes.end() ? cut.spanned : cut.kept).push_back(size);
  }
  return cut;
}

}  // namespace

void InferPairwise(Inference &op) {
  const TypeId dtype = op.DType(0);
  op.SetDType(0, kFloatTypes.contains(dtype) || dtype == kTypeUnknown ? dtype : kNumberTypeFloat64);
  const bool all_pairs = op.Flag("all_pairs");
  const auto same_count = [&](DimSpan x, DimSpan y) {
    op.Unify(Product(x), Product(y), "{} elements cannot be paired with {}", Product(x), Product(y));
  };
  if (!op.op().HasAttr("axes")) {
    same_count(op.Dims(0), op.Dims(1));
    return op.SetShape(all_pairs ? DimVector{1, 1} : DimVector());
  }
  const std::span<const int64_t> axes = op.op().IntsAttr("axes");
  if (!all_pairs && op.Rank(0) != op.Rank(1)) {
    const size_t whole = op.Rank(0) < op.Rank(1) ? 0 : 1;
    const Cut cut = CutAlong(op, 1 - whole, axes);
    same_count(cut.spanned, op.Dims(whole));
    return op.SetShape(cut.kept);
  }
  const Cut x = CutAlong(op, 0, axes);
  const Cut y = CutAlong(op, 1, axes);
  if (!all_pairs) {
    // A symbolic size may turn out to be 1, so being paired whole must be a case of one rule for all sizes.
    same_count(x.spanned, y.spanned);
    return op.SetShape(BroadcastShapes(op, x.kept, y.kept));
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    op.Unify(x.spanned[i], y.spanned[i], "sub-arrays of {} cannot be paired with ones of {}", Listed{x.spanned},
             Listed{y.spanned});
  }
  op.SetShape({Product(x.kept), Product(y.kept)});
}

}  // namespace mindspore::ops
