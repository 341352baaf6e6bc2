#include "ops/expansions/window_frame.h"

namespace mindspore::ops {

AttrMap WindowAttrs(const Expansion &op, std::initializer_list<std::string_view> names) {
  AttrMap attrs;
  for (const std::string_view name : names) {
    if (op.op().HasAttr(name)) attrs.emplace(name, op.Attr<ValuePtr>(name));
  }
  return attrs;
}

WindowFrame::WindowFrame(Expansion &op, Ref image, Ref windowed, Ref kernel)
    : op_(op), axes_(op.Rank(0) - 2), kernel_(kernel), image_(op.Sizes(image, 2, op.Rank(0))) {
  const auto entries = [&](std::string_view name, int64_t absent) {
    std::vector<int64_t> values = op.op().HasAttr(name) ? op.Attr<std::vector<int64_t>>(name) : std::vector<int64_t>();
    values.resize(axes_, absent);
    return op.Ints(values);
  };
  const Ref one = op.Ints({1});
  const auto reach = [&](Ref count, std::string_view step) {
    return op.Op("Mul", {op.Op("Sub", {count, one}), entries(step, 1)});
  };
  const Ref span = op.Op("Add", {reach(op.Sizes(windowed, 2, op.Rank(0)), "strides"), reach(kernel, "dilations")});
  frame_ = op.Op("Add", {span, one});
  const std::string_view auto_pad = op.op().StringAttr("auto_pad");
  if (!auto_pad.starts_with("SAME") && !op.op().HasAttr("output_shape")) {
    before_ = entries("pads", 0);
    return;
  }
  const Ref excess = op.Op("Sub", {op.Op("Add", {frame_, entries("output_padding", 0)}), image_});
  const Ref total = op.Op("Maximum", {excess, op.Ints({0})});
  before_ = op.Op("onnx.Div", {auto_pad == "SAME_UPPER" ? total : op.Op("Add", {total, one}), op.Ints({2})});
}

Ref WindowFrame::Shifted(Ref x, Ref before, Ref start, Ref sizes, Ref own_sizes) const {
  const Ref end = op_.Op("Add", {start, sizes});
  const Ref missing = op_.Op("Sub", {end, op_.Op("Add", {own_sizes, before})});
  const Ref leading = op_.Ints({0, 0});
  const Ref pads = op_.Op("Concat", {leading, before, leading, op_.Op("Maximum", {missing, op_.Ints({0})})});
  return op_.Op("onnx.Slice", {op_.Op("onnx.Pad", {x, pads}), start, end, op_.Axes(2, axes_ + 2)});
}

Ref WindowFrame::Framed(Ref x) const {
  return Shifted(x, before_, op_.Ints(std::vector<int64_t>(axes_, 0)), frame_, image_);
}

Ref WindowFrame::Unframed(Ref x) const {
  return Shifted(x, op_.Ints(std::vector<int64_t>(axes_, 0)), before_, image_, frame_);
}

Ref WindowFrame::Ones(Ref sizes) const {
  return op_.Op("onnx.Expand", {op_.Number(1), op_.Op("Concat", {op_.Ints({1, 1}), sizes})});
}

Ref WindowFrame::Spread(Ref windowed) const {
  const Ref planes = op_.Op("Mul", {op_.Sizes(windowed, 0, 1), op_.Sizes(windowed, 1, 2)});
  const Ref flat = op_.Reshape(windowed, {planes, op_.Ints({1}), op_.Sizes(windowed, 2, axes_ + 2)});
  const Ref spread = op_.Op("onnx.ConvTranspose", {flat, Ones(kernel_)}, WindowAttrs(op_, {"strides", "dilations"}));
  return op_.Reshape(Unframed(spread), {op_.Sizes(windowed, 0, 2), image_});
}

Ref WindowFrame::Counts() const {
  return op_.Op("onnx.Conv", {Framed(Plane()), Ones(kernel_)}, WindowAttrs(op_, {"strides", "dilations"}));
}

}  // namespace mindspore::ops
