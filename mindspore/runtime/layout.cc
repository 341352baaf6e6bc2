#include "runtime/layout.h"

#include <numeric>

#include "ops/registry.h"
#include "runtime/fusion/graph_view.h"

namespace mindspore::runtime {
namespace {

using kernels::Extents;

Extents FullOrder(const Slot &slot) {
  Extents order(slot.type->dims().size());
  std::iota(order.begin(), order.end(), 0);
  return slot.order.empty() ? order : slot.order;
}

/// The order without the axes of size 1, whose place makes no difference.
Extents EffectiveOrder(const Slot &slot) {
  Extents order;
  std::ranges::copy_if(FullOrder(slot), std::back_inserter(order),
                       [&](int64_t axis) { return slot.type->dims()[axis] != 1; });
  return order;
}

/// The order in which a tensor of `dims` is a view of `operand`, if each run of axes that is merged or split lies
/// together in memory.
std::optional<Extents> OrderOfReshaped(const Slot &operand, DimSpan dims) {
  const Extents effective = EffectiveOrder(operand);
  if (std::ranges::is_sorted(effective)) return Extents();
  Extents given = effective;
  std::ranges::sort(given);
  // For each axis of the result, where its run begins in the operand's order.
  Extents starts(dims.size(), -1);
  size_t next = 0;
  for (size_t i = 0; i < given.size();) {
    const int64_t start = std::ranges::find(effective, given[i]) - effective.begin();
    Dim merged = 1;
    std::optional<size_t> end;
    for (int64_t place = start; !end; ++place, ++i) {
      if (i == given.size() || place == std::ssize(effective) || effective[place] != given[i]) return std::nullopt;
      merged *= operand.type->dims()[given[i]];
      Dim split = 1;
      for (size_t axis = next; axis < dims.size() && !end; ++axis) {
        split *= dims[axis];
        if (split == merged) end = axis + 1;
      }
    }
    for (; next < *end; ++next) starts[next] = start;
  }
  if (Product(dims.subspan(next)) != 1) return std::nullopt;
  Extents order(dims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t axis) { return starts[axis]; });
  return order;
}

}  // namespace

Extents PreferredOrder(kernels::Layout layout, std::span<Slot *const> inputs, const Slot &output) {
  const DimSpan dims = output.type->dims();
  if (layout == kernels::Layout::kChannelsLast) {
    Extents order = FullOrder(output);
    if (order.size() > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
    return order;
  }
  if (layout == kernels::Layout::kRowMajor) return {};
  const auto same_shape =
    std::ranges::find_if(inputs, [&](const Slot *input) { return std::ranges::equal(input->type->dims(), dims); });
  const Slot &model = same_shape != inputs.end() ? **same_shape : *inputs[0];
  return model.order.size() == dims.size() ? model.order : Extents();
}

bool KeepsOrder(std::string_view op) {
  const ops::OpDef *def = ops::FindOp(op);
  return def != nullptr && def->kind == ops::OpKind::kReshape;
}

std::optional<Extents> OrderAsView(const CNode &node, const Slot &operand) try {
  if (IsReshape(node)) return OrderOfReshaped(operand, DimsOf(node));
  const std::optional<Extents> perm = OpName(node) == "Transpose" ? PermOf(node) : std::nullopt;
  if (!perm) return std::nullopt;
  Extents order = FullOrder(operand);
  for (int64_t &axis : order) axis = std::ranges::find(*perm, axis) - perm->begin();
  return order;
} catch (const OverflowError &) {
  return std::nullopt;  // A product of sizes can be too long a formula.
}

bool SameLayout(const Slot &a, const Slot &b) {
  return a.type->dtype() == b.type->dtype() && std::ranges::equal(a.type->dims(), b.type->dims()) &&
         EffectiveOrder(a) == EffectiveOrder(b);
}

}  // namespace mindspore::runtime
