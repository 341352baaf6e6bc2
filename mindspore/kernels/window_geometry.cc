#include "kernels/window_geometry.h"

namespace mindspore::kernels {
namespace {

Extents Spatial(const Array &array) { return {array.shape().begin() + 2, array.shape().end()}; }

Extents AttrOr(const Call &call, std::string_view name, size_t count, int64_t absent) {
  if (!call.op().HasAttr(name)) return Extents(count, absent);
  const IntSpan values = call.op().IntsAttr(name);
  return {values.begin(), values.end()};
}

}  // namespace

WindowGeometry::WindowGeometry(const Call &call, bool transposed)
    : WindowGeometry(call, transposed ? call.Out() : call.In(0), transposed ? call.In(0) : call.Out(),
                     call.Has(1) ? &call.In(1) : nullptr) {}

WindowGeometry::WindowGeometry(const Call &call, const Array &whole, const Array &windowed, const Array *weight)
    : image(Spatial(whole)),
      windows(Spatial(windowed)),
      kernel(weight != nullptr ? Spatial(*weight) : AttrOr(call, "kernel_shape", rank(), 1)),
      strides(AttrOr(call, "strides", rank(), 1)),
      dilations(AttrOr(call, "dilations", rank(), 1)),
      pads_before(AttrOr(call, "pads", 2 * rank(), 0)),
      pads_after(pads_before.begin() + rank(), pads_before.end()) {
  pads_before.resize(rank());
  const std::string_view auto_pad = call.op().StringAttr("auto_pad");
  if (!auto_pad.starts_with("SAME") && !call.op().HasAttr("output_shape")) return;
  const Extents extra = AttrOr(call, "output_padding", rank(), 0);
  for (size_t axis = 0; axis < rank(); ++axis) {
    pads_before[axis] = 0;
    // An image that is larger than the windows need gets the rest at its end.
    const int64_t total = std::max<int64_t>(Overhang(axis) + extra[axis], 0);
    pads_before[axis] = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
    pads_after[axis] = total - pads_before[axis];
  }
}

}  // namespace mindspore::kernels
