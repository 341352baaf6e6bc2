// What the extremes of their indices make gathers and scatters require.

#include <algorithm>

#include "ops/extremes/tracker.h"
#include "symbolic/domain.h"

namespace mindspore::ops {
namespace {

/// The sizes of which one is 0 exactly if a tensor of this shape is empty.
DimVector SizesThatMayBeZero(const Tracked &op, DimSpan dims) {
  DimVector sizes;
  const auto add = [&](Dim size) {
    if (std::ranges::count(sizes, size) == 0 && !op.Proves(Ge(size, 1))) sizes.push_back(size);
  };
  for (Dim size : dims) {
    size = op.Simplify(size);
    for (const Dim symbol : size.Symbols()) {
      const std::optional<Dim> rest = symbol.range().lo >= 0 ? ExactDiv(size, symbol) : std::nullopt;
      if (!rest) continue;
      add(symbol);
      size = *rest;
    }
    add(size);
  }
  return sizes;
}

/// The operand that is read or written, and the one that says where.
struct Lookup {
  size_t table = 0;
  size_t indices = 1;
};

/// Requires `slack >= 0` of indices that are not empty.
void RequireUnlessEmpty(Tracked &op, Dim slack, Dim index, size_t axis, Lookup lookup) {
  if (slack.depends_on_data() || op.Proves(Ge(slack, 0))) return;
  const DimVector sizes = SizesThatMayBeZero(op, op.Dims(lookup.indices));
  Condition needed;
  {
    symbolic::Facts filled = op.facts().Branch();
    if (!std::ranges::all_of(sizes, [&](Dim size) { return filled.Assume(Ge(size, 1)); })) return;
    const Dim simpler = filled.Simplify(slack);
    needed = Ge(simpler, 0);
    index = filled.Simplify(index);
    const Truth truth = filled.Prove(needed);
    if (truth == Truth::kTrue) return;
    // Indices that fit only if there are none are a mistake, not a requirement that there are none.
    if (truth == Truth::kFalse) needed = {};
    // The simpler formula may divide by a size that is 0 when there are none.
    if (truth != Truth::kFalse && !IsDefined(simpler, op.facts(), {&slack, 1})) needed = Ge(slack, 0);
  }
  const Condition plain = needed;
  for (const Dim size : plain.alternatives.empty() ? DimSpan() : DimSpan(sizes)) {
    symbolic::Facts empty = op.facts().Branch();
    if (empty.Assume(Le(size, 0)) && !empty.Proves(plain))
      needed = needed || (op.Proves(Ge(size, 0)) ? Eq(size, 0) : Le(size, 0));
  }
  op.Require(needed, "the index {} is out of range for axis {} of size {}", index, axis, op.Dims(lookup.table)[axis]);
}

void RequireInRange(Tracked &op, const abstract::Reach &reach, size_t axis, Lookup lookup = {}) {
  const Dim size = op.Dims(lookup.table)[axis];
  RequireUnlessEmpty(op, size - 1 - reach.high, reach.high, axis, lookup);
  if (reach.low.range().lo < 0) RequireUnlessEmpty(op, reach.low + size, reach.low, axis, lookup);
}

/// The rules themselves check indices whose elements are followed.
bool NeedsCheck(const Tracked &op) { return op.HasRank(0) && op.Tensor(1).contents() == nullptr; }

void CheckAlong(Tracked &op, int64_t axis) {
  const MaybeExtremes indices = NeedsCheck(op) ? op.Of(1) : std::nullopt;
  if (indices) RequireInRange(op, indices->reach, op.Axis(axis, op.Rank(0)));
}

void CheckGather(Tracked &op) {
  if (const std::optional<Dim> axis = op.Whole(2); axis && axis->is_static()) CheckAlong(op, axis->value());
}

void CheckElements(Tracked &op) { CheckAlong(op, op.Attr<int64_t>("axis")); }

void CheckRows(Tracked &op) {
  const MaybeExtremes indices = NeedsCheck(op) ? op.OfRows(1) : std::nullopt;
  if (!indices) return;
  const Dim depth = op.Simplify(op.Dims(1).back());
  const int64_t first = op.op().HasAttr("batch_dims") ? op.Attr<int64_t>("batch_dims") : 0;
  for (int64_t i = 0; depth.is_static() && i < depth.value(); ++i) {
    if (const auto column = indices->Column(i, op.Dims(1), op.facts())) RequireInRange(op, *column, first + i);
  }
}

/// For layers whose operand `kTable` is a table, with rows that operand `kIndices` picks.
template <size_t kIndices, size_t kTable = 1>
void CheckTable(Tracked &op) {
  const MaybeExtremes indices = op.HasRank(kTable) ? op.Of(kIndices) : std::nullopt;
  if (indices) RequireInRange(op, indices->reach, 0, {kTable, kIndices});
}

}  // namespace

std::vector<IndexUser> IndexChecks() {
  return {{"Gather", CheckGather},
          {"onnx.GatherElements", CheckElements},
          {"onnx.ScatterElements", CheckElements},
          {"onnx.GroupedMatMul", CheckTable<2>, 2},
          {"onnx.RotaryEmbedding", CheckTable<3>, 3},
          {"microsoft.RotaryEmbedding", CheckTable<1, 2>},
          {"microsoft.EmbedLayerNormalization", CheckTable<8, 3>, 8},
          {"onnx.GatherND", CheckRows},
          {"onnx.ScatterND", CheckRows}};
}

}  // namespace mindspore::ops
