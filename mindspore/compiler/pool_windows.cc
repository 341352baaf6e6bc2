#include "compiler/pool_windows.h"

#include <algorithm>

#include "compiler/check.h"
#include "compiler/passes/rewriter.h"
#include "ops/bound_op.h"
#include "ops/registry.h"
#include "utils/text.h"

namespace mindspore::compiler {
namespace {

bool IsSlidingPool(const Primitive *primitive) {
  if (primitive == nullptr) return false;
  const std::string_view name = primitive->name();
  return name == "onnx.MaxPool" || name == "onnx.AveragePool" || name == "onnx.LpPool";
}

void AddWindowsOfPool(const CNode &node, DimSpan input, std::vector<PoolWindow> &windows) {
  const Primitive &primitive = *node.primitive();
  const ops::BoundOp op(primitive, *ops::FindOp(primitive.name()));
  const std::string_view padding = op.StringAttr("auto_pad");
  const bool ceil_mode = op.HasAttr("ceil_mode") && op.Attr<bool>("ceil_mode");
  if (padding.starts_with("SAME") || (ceil_mode && padding == "NOTSET")) return;
  const auto entry = [&](std::string_view name, size_t i, int64_t otherwise) {
    return op.HasAttr(name) && i < op.IntsAttr(name).size() ? op.IntsAttr(name)[i] : otherwise;
  };
  for (size_t i = 0; i + 2 < input.size(); ++i) {
    const int64_t stride = entry("strides", i, 1);
    if (stride <= 1) continue;
    const Dim extent = (Dim(entry("kernel_shape", i, 1)) - 1) * entry("dilations", i, 1) + 1;
    const Dim room = input[i + 2] + entry("pads", i, 0) + entry("pads", input.size() - 2 + i, 0) - extent;
    windows.push_back({room, stride, i + 2, ceil_mode, primitive.written_name(), node.Where()});
  }
}

/// The specification floors `room / stride`, and ONNX Runtime truncates it.
bool Overhangs(const PoolWindow &window, int64_t room) { return room < 0 && room > -window.stride; }

std::string OverhangText(const PoolWindow &window, int64_t room) {
  return fmt::format(
    "{}: on axis {} the window is wider than the padded input by {}\n"
    "the result is empty by the specification, but has the size 1 in ONNX Runtime, so primir does not run it",
    NodeTitle(window.op, window.where), window.axis, -room);
}

}  // namespace

std::vector<PoolWindow> PoolWindowsOf(const CNode &node) {
  std::vector<PoolWindow> windows;
  if (!IsSlidingPool(node.primitive()) || node.size() < 2) return windows;
  const abstract::AbstractTensor *input = TensorTypeOf(*node.input(1));
  if (input != nullptr && input->has_rank()) AddWindowsOfPool(node, input->dims(), windows);
  return windows;
}

std::vector<PoolWindow> PoolWindowsOf(const FuncGraph &graph) {
  std::vector<PoolWindow> windows;
  for (const CNodePtr &node : graph.order_list()) {
    if (node->abstract() != nullptr) std::ranges::move(PoolWindowsOf(*node), std::back_inserter(windows));
  }
  return windows;
}

void WarnOfDepartures(std::span<const PoolWindow> windows, std::vector<Diagnostic> &diagnostics) {
  const PoolWindow *last = nullptr;
  for (const PoolWindow &window : windows) {
    if (last != nullptr && last->where == window.where) continue;
    std::string message;
    if (window.room.is_static() && Overhangs(window, window.room.value())) {
      message = OverhangText(window, window.room.value());
    } else if (window.asks_to_round_up && Mod(window.room, window.stride) != 0) {
      message = fmt::format(
        "{}: with auto_pad VALID the specification ignores ceil_mode, and so does primir\n"
        "ONNX Runtime obeys it, and adds a window where the stride leaves a rest on axis {}",
        NodeTitle(window.op, window.where), window.axis);
    } else {
      continue;
    }
    diagnostics.push_back({Diagnostic::Kind::kWarning, std::move(message), window.where});
    last = &window;
  }
}

void RefuseOverhangingWindows(std::span<const PoolWindow> windows, const symbolic::Bindings &sizes) {
  for (const PoolWindow &window : windows) {
    const int64_t room = window.room.Evaluate(sizes).value_or(0);
    if (Overhangs(window, room)) throw ValueError(OverhangText(window, room));
  }
}

}  // namespace mindspore::compiler
