#pragma once

// The order of a tensor's axes in memory. Kernels take strides, so a transpose costs nothing and a convolutional trunk
// can stay channels-last.

#include <optional>

#include "kernels/registry.h"
#include "runtime/schedule.h"

namespace mindspore::runtime {

/// The order for `output` that a kernel with this preference gets.
kernels::Extents PreferredOrder(kernels::Layout layout, std::span<Slot *const> inputs, const Slot &output);

/// Whether the op gives its operand's elements in their order, perhaps with another shape.
bool KeepsOrder(std::string_view op);

/// The order in which `node`'s result is a view of its first operand, if it can be one.
std::optional<kernels::Extents> OrderAsView(const CNode &node, const Slot &operand);

/// Whether `step` is a Slice whose result can be a view: it takes every position, between bounds that follow from
/// sizes.
bool CanViewSlice(const CNode &node, const Step &step);
/// Gives the result of such a step its strides and its place, for the present shapes.
void PlaceSlice(Step &step);

/// Whether the elements of two slots of equal shape lie in the same order.
bool SameLayout(const Slot &a, const Slot &b);

}  // namespace mindspore::runtime
