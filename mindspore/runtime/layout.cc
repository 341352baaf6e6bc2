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
  if (operand.has_gaps) return std::nullopt;
  if (IsReshape(node)) return OrderOfReshaped(operand, DimsOf(node));
  const std::optional<Extents> perm = OpName(node) == "Transpose" ? PermOf(node) : std::nullopt;
  if (!perm) return std::nullopt;
  Extents order = FullOrder(operand);
  for (int64_t &axis : order) axis = std::ranges::find(*perm, axis) - perm->begin();
  return order;
} catch (const OverflowError &) {
  return std::nullopt;  // A product of sizes can be too long a formula.
}

bool CanViewSlice(const CNode &node, const Step &step) {
  constexpr size_t kAxes = 4;
  constexpr size_t kSteps = 5;
  if (OpName(node) != "onnx.Slice" || step.inputs.size() < kAxes || IsValueNode<None>(node.input(kAxes))) return false;
  // A weight's array must keep saying which tensor it is.
  if (step.inputs[0]->Root().home == Slot::Home::kConstant || step.inputs[0]->Root().home == Slot::Home::kFormula)
    return false;
  const auto is_fixed = [](const Slot *slot) {
    return slot->home == Slot::Home::kFormula || slot->home == Slot::Home::kConstant;
  };
  const std::optional<Extents> steps = step.inputs.size() > kAxes ? IntsOf(*node.input(kSteps)) : Extents();
  return steps && std::ranges::count(*steps, 1) == std::ssize(*steps) &&
         std::ranges::all_of(std::span(step.inputs).subspan(1), is_fixed);
}

void PlaceSlice(Step &step) {
  const kernels::Array &whole = step.inputs[0]->array;
  const auto entry = [&](size_t input, int64_t i) -> int64_t {
    const kernels::Array &list = step.inputs[input]->array;
    return list.dtype() == kNumberTypeInt64 ? list.data<int64_t>()[i] : list.data<int32_t>()[i];
  };
  Slot &part = *step.outputs[0];
  step.view_offset = 0;
  for (int64_t i = 0; part.array.size() != 0 && i < step.inputs[1]->array.size(); ++i) {
    const size_t axis = kernels::AxisIndex(entry(3, i), whole.rank());
    const int64_t size = whole.shape()[axis];
    const int64_t first =
      std::clamp<int64_t>(entry(1, i) < 0 ? entry(1, i) + size : entry(1, i), 0, size - part.planned_shape[axis]);
    step.view_offset += first * whole.strides()[axis] * whole.item_size();
  }
  part.resized = part.resized || step.inputs[0]->resized;
  if (part.resized) part.array = kernels::Array::View(whole.dtype(), nullptr, part.planned_shape, whole.strides());
}

bool SameLayout(const Slot &a, const Slot &b) {
  return !a.has_gaps && !b.has_gaps && a.type->dtype() == b.type->dtype() &&
         std::ranges::equal(a.type->dims(), b.type->dims()) && EffectiveOrder(a) == EffectiveOrder(b);
}

}  // namespace mindspore::runtime
