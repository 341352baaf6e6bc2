#include "runtime/layout.h"

#include <numeric>

namespace mindspore::runtime {
namespace {

using kernels::Extents;

constexpr auto kKeepOrder = std::to_array<std::string_view>(
  {"Identity", "Reshape", "onnx.Reshape", "onnx.Flatten", "onnx.Squeeze", "onnx.Unsqueeze"});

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

/// For each axis of a Transpose's operand, the axis of the result that it becomes.
std::optional<Extents> Destinations(const CNode &node, size_t rank) {
  Extents destinations(rank);
  std::iota(destinations.rbegin(), destinations.rend(), 0);
  if (node.size() < 3 || IsValueNode<None>(node.input(2))) return destinations;
  const auto *type = node.input(2)->abstract()->as<abstract::AbstractTensor>();
  const abstract::Contents *perm = type != nullptr ? type->contents() : nullptr;
  if (perm == nullptr || type->context() != nullptr) return std::nullopt;
  for (size_t i = 0; i < rank; ++i)
    destinations[kernels::AxisIndex((*perm)[i].numerator.value(), rank)] = static_cast<int64_t>(i);
  return destinations;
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

std::optional<Extents> OrderAsView(const CNode &node, const Slot &operand) {
  const std::string &op = node.primitive()->name();
  if (std::ranges::find(kKeepOrder, op) != kKeepOrder.end()) {
    return std::ranges::is_sorted(EffectiveOrder(operand)) ? std::optional(Extents()) : std::nullopt;
  }
  const std::optional<Extents> destinations =
    op == "Transpose" ? Destinations(node, operand.type->dims().size()) : std::nullopt;
  if (!destinations) return std::nullopt;
  Extents order = FullOrder(operand);
  for (int64_t &axis : order) axis = (*destinations)[axis];
  return order;
}

bool SameLayout(const Slot &a, const Slot &b) {
  return a.type->dtype() == b.type->dtype() && std::ranges::equal(a.type->dims(), b.type->dims()) &&
         EffectiveOrder(a) == EffectiveOrder(b);
}

}  // namespace mindspore::runtime
