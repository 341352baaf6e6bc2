#include <numbers>
#include <ranges>

#include "runtime/fusion/passes.h"
#include "runtime/fusion/pattern.h"

namespace mindspore::runtime {
namespace {

struct Activation {
  Pattern spelling;
  PrimitivePtr op;
};

PrimitivePtr Op(std::string name, const AttrMap &attrs = {}) {
  auto op = std::make_shared<Primitive>(std::move(name));
  op->SetAttrs(attrs);
  return op;
}

bool IsRampOfHardSwish(const CNode &node) {
  const auto op = kernels::Bind(*node.primitive());
  return std::abs(op->Attr<float>("alpha") - 1.0F / 6) < 1e-7F && op->Attr<float>("beta") == 0.5F;
}

std::vector<Activation> Activations() {
  constexpr double kCubic = 0.044715;
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr double kQuickGelu = 1.702;
  const Pattern x = Capture(0);
  const auto gelu = [&](Pattern curve) { return Times(0.5, {x, Sum(Number(1), std::move(curve))}); };
  const Pattern cubic = Either(
    {Times(kSlope, {Sum(x, Times(kCubic, {x, x, x}))}), Times(kSlope, {x, Sum(Number(1), Times(kCubic, {x, x}))})});
  const Pattern clipped = Apply("Minimum", {Apply("Maximum", {Sum(x, Number(3)), Number(0)}), Number(6)});
  return {
    {gelu(Apply("Erf", {Times(1 / std::numbers::sqrt2, {x})})), Op("onnx.Gelu")},
    {gelu(Apply("Tanh", {cubic})), Op("onnx.Gelu", {{"approximate", MakeValue("tanh")}})},
    {Times(1, {x, Apply("Sigmoid", {x})}), Op("onnx.Swish")},
    {Times(1, {x, Apply("Sigmoid", {Times(kQuickGelu, {x})})}),
     Op("onnx.Swish", {{"alpha", MakeValue<float>(kQuickGelu)}})},
    {Either({Times(1, {x, Apply("onnx.HardSigmoid", {x}, IsRampOfHardSwish)}), Times(1.0 / 6, {x, clipped})}),
     Op("HSwish")},
  };
}

}  // namespace

void RecogniseActivations(GraphView &graph) {
  const std::vector<Activation> activations = Activations();
  const auto has_own_kernel = [device = graph.device().name()](const Primitive &op, TypeId dtype) {
    const kernels::KernelDef *kernel = kernels::FindKernel(op.name(), device, dtype);
    return kernel != nullptr && kernel->device == device;
  };
  for (const CNodePtr &node : graph.nodes() | std::views::reverse) {
    if (OpName(*node) != "Mul" && OpName(*node) != "onnx.Div") continue;
    for (const auto &[spelling, op] : activations) {
      const std::optional<Match> match = Find(graph, spelling, node);
      if (match && has_own_kernel(*op, DTypeOf(*node))) graph.Replace(node, match->members, op, {match->captures[0]});
    }
  }
}

}  // namespace mindspore::runtime
