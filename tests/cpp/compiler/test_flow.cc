#include "common/graphs.h"
#include "compiler/check.h"
#include "compiler/flow.h"
#include "kernels/eager.h"
#include "symbolic/context.h"

namespace mindspore::compiler {
namespace {

using kernels::Array;

/// The most bytes that the flow has alive at one step.
int64_t PeakOf(const Flow &flow, const symbolic::Bindings &sizes) {
  std::vector<int64_t> live(flow.steps.size() + 1);
  const auto hold = [&](const Flow::Value &value, size_t first_step) {
    const auto &type = *value.type->as<abstract::AbstractTensor>();
    const Dim bytes = symbolic::Product(type.dims()) * static_cast<int64_t>(DTypeBits(type.dtype()) / 8);
    for (size_t step = first_step; step <= value.last_step; ++step) live[step] += bytes.Evaluate(sizes).value();
  };
  for (const Flow::Value &value : flow.values) {
    if (value.kind == Flow::Value::Kind::kInput) hold(value, 0);
  }
  for (size_t step = 0; step < flow.steps.size(); ++step) {
    for (const size_t result : flow.steps[step].results) hold(flow.values[result], step);
  }
  return std::ranges::max(live);
}

/// Runs the nodes as they are written, and lets go of each array after its last use.
int64_t MeasuredPeak(const FuncGraph &graph, const kernels::Extents &input_shape) {
  const auto memory = std::make_shared<kernels::TrackingMemoryManager>();
  Array input = kernels::Counting(input_shape);
  memory->allocate_memory(input);
  std::map<AnfNodePtr, std::vector<Array>> held = {{graph.get_inputs()[0], {input}}};
  std::map<AnfNodePtr, int> uses;
  for (const CNodePtr &node : graph.order_list()) {
    for (const AnfNodePtr &operand : node->inputs()) ++uses[operand];
  }
  for (const CNodePtr &node : graph.order_list()) {
    if (node->IsApply(prim::kPrimMakeTuple)) continue;
    std::vector<kernels::Operand> operands;
    for (const AnfNodePtr &operand : std::span(node->inputs()).subspan(1)) {
      if (held.contains(operand)) {
        operands.emplace_back(held[operand][0]);
      } else {
        operands.emplace_back(operand->is_value_node() ? GetValueNode(operand)
                                                       : operand->as<Parameter>()->default_param());
      }
      if (--uses[operand] == 0) held.erase(operand);
    }
    held[node] =
      Evaluate(*node->primitive(), operands, {.environment = std::make_shared<kernels::Environment>(memory)});
    if (uses[node] == 0) held.erase(node);
  }
  return static_cast<int64_t>(memory->peak_bytes());
}

// Short inputs peak in the wide layer, and long ones in the scores.
TEST(Flow, LiveBytesEqualThePeakOfTheTrackingMemoryManager) {
  const symbolic::ContextPtr context = symbolic::Context::Create();
  const DimVector dims = {context->Symbol("batch"), context->Symbol("seq"), 4};
  const Net net;
  const AnfNodePtr x =
    net.Input("x", std::make_shared<abstract::AbstractTensor>(kNumberTypeFloat32, abstract::Shape(dims)));
  const auto dense = [&](const AnfNodePtr &input, int64_t in, int64_t out) {
    return net.Op("onnx.MatMul", {input, net.Weight(kernels::Counting({in, out}).ToTensor())});
  };
  const AnfNodePtr query = dense(x, 4, 4);
  const AnfNodePtr keys = net.Op("Transpose", {dense(x, 4, 4), Sizes({0, 2, 1})});
  const AnfNodePtr scores = net.Op("Tanh", {net.Op("onnx.MatMul", {query, keys})});
  const AnfNodePtr attended = net.Op("Add", {x, net.Op("onnx.MatMul", {scores, x})});
  net.Op("Less", {attended, x});
  const AnfNodePtr y = net.Op("Add", {attended, dense(net.Op("ReLU", {dense(attended, 4, 16)}), 16, 4)});
  const FuncGraphPtr graph = net.ReturnAll({y, keys});
  ASSERT_TRUE(CheckGraph(graph).ok());

  const Flow flow = FlowOf(*graph, {graph->output()});
  for (const int64_t batch : {1, 3}) {
    for (const int64_t seq : {1, 7, 16, 50}) {
      EXPECT_EQ(PeakOf(flow, {{"batch", batch}, {"seq", seq}}), MeasuredPeak(*graph, {batch, seq, 4}))
        << batch << " " << seq;
    }
  }
}

}  // namespace
}  // namespace mindspore::compiler
