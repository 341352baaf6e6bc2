#include "compiler/departures.h"

#include <algorithm>

#include "compiler/passes/rewriter.h"
#include "compiler/pool_windows.h"

namespace mindspore::compiler {
namespace {

/// With `allowzero`, ONNX Runtime takes a -1 beside a 0. That is how PyTorch's models run on an empty batch or cache.
bool MayDeriveBesideZero(const CNode &node, const ops::BoundOp &op, const symbolic::Facts &facts) {
  const abstract::AbstractTensor *target = TensorTypeOf(*node.input(2));
  if (!op.Attr<bool>("allowzero") || target == nullptr || target->contents() == nullptr) return false;
  const auto derives = [](const abstract::Element &entry) { return entry.numerator == -1; };
  const auto may_be_zero = [&](const abstract::Element &entry) {
    return !facts.Proves(symbolic::Ne(entry.numerator, 0));
  };
  return std::ranges::any_of(*target->contents(), derives) && std::ranges::any_of(*target->contents(), may_be_zero);
}

/// With SAME padding, ONNX Runtime does not fill the gap that a stride leaves after the last window.
std::vector<size_t> AxesWithGaps(const CNode &node, const ops::BoundOp &op) {
  std::vector<size_t> axes;
  if (!op.StringAttr("auto_pad").starts_with("SAME") || !op.HasAttr("strides")) return axes;
  const abstract::AbstractTensor *weights = TensorTypeOf(*node.input(2));
  const DimSpan kernel = weights != nullptr ? weights->dims() : DimSpan();
  for (size_t axis = 2; const int64_t stride : op.IntsAttr("strides")) {
    if (axis >= kernel.size() || !kernel[axis].is_static() || kernel[axis].value() < stride) axes.push_back(axis);
    ++axis;
  }
  return axes;
}

}  // namespace

AbstractBasePtr Departure::Applied(const AbstractBasePtr &result, symbolic::Context &context) const {
  if (axes.empty()) return result;
  const auto *tuple = result->as<abstract::AbstractTuple>();
  AbstractBasePtrList items = tuple != nullptr ? tuple->elements() : AbstractBasePtrList{result};
  DimVector sizes(axes.size());
  std::ranges::generate(sizes, [&] { return context.Fresh(); });
  for (AbstractBasePtr &item : items) {
    const auto *tensor = item->as<abstract::AbstractTensor>();
    if (tensor == nullptr || !tensor->has_rank()) continue;
    DimVector dims(tensor->dims().begin(), tensor->dims().end());
    for (size_t i = 0; i < axes.size() && axes[i] < dims.size(); ++i) dims[axes[i]] = sizes[i];
    item = std::make_shared<abstract::AbstractTensor>(tensor->dtype(), abstract::Shape(dims));
  }
  return tuple != nullptr ? std::make_shared<abstract::AbstractTuple>(std::move(items)) : items[0];
}

std::optional<Departure> DepartureOf(const CNode &node, const ops::BoundOp &op, const symbolic::Facts &facts) {
  const std::string_view name = op.def().name;
  if (name == "onnx.Reshape" && node.size() > 2 && MayDeriveBesideZero(node, op, facts)) return Departure();
  Departure departure;
  if (name == "onnx.ConvTranspose" && node.size() > 2) departure.axes = AxesWithGaps(node, op);
  for (const PoolWindow &window : PoolWindowsOf(node)) {
    if (!facts.Proves(symbolic::Ge(window.room, 0)) ||
        (window.asks_to_round_up && Mod(window.room, window.stride) != 0)) {
      departure.axes.push_back(window.axis);
    }
  }
  return departure.axes.empty() ? std::nullopt : std::optional(std::move(departure));
}

}  // namespace mindspore::compiler
