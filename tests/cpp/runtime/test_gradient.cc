#include "common/graphs.h"
#include "compiler/gradient.h"
#include "kernels/eager.h"
#include "ops/backward.h"
#include "ops/builtin_ops.h"
#include "ops/inference_only.h"
#include "runtime/executable.h"

namespace mindspore::compiler {
namespace {

using kernels::Array;
using kernels::ArrayNear;
using kernels::Counting;
using kernels::Floats;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Gradient : public SymbolicTest {
 protected:
  static std::vector<Array> Results(const FuncGraphPtr &graph, const std::map<std::string, Array> &inputs) {
    return runtime::Executable(graph).Run(inputs);
  }
  static size_t Count(const FuncGraphPtr &graph, std::string_view op) {
    return std::ranges::count_if(graph->order_list(),
                                 [&](const CNodePtr &node) { return node->primitive()->name() == op; });
  }
  static AnfNodePtr Item(const Net &in, const AnfNodePtr &tuple, int64_t i) {
    return in.Op("TupleGetItem", {tuple, NewValueNode(i)});
  }
  static AnfNodePtr Dropout(const Net &in, const AnfNodePtr &x) {
    return in.Op("onnx.Dropout", {x, Number(0.5), Constant(kernels::Converted(Floats({}, {1}), kNumberTypeBool))});
  }

  /// Applies `step` to `start` as often as the input `trips` says. It also gets `start` itself.
  AnfNodePtr Repeated(
    const AnfNodePtr &start,
    const std::function<AnfNodePtr(const Net &, const AnfNodePtr &, const AnfNodePtr &)> &step) const {
    const Net body;
    const AnfNodePtr left = body.Op("Sub", {body.Input(), Number(1)});
    const AnfNodePtr state = body.Input();
    body.ReturnAll({body.Op("Greater", {left, Number(0)}), left, step(body, state, body.Input())});
    const AnfNodePtr trips = net.Input("trips", Spec("f32[]"));
    const AnfNodePtr loop =
      net.Op("While", {net.Op("Greater", {trips, Number(0)}), NewValueNode(body.graph), trips, start, start},
             {{"state_count", MakeValue<int64_t>(2)}});
    return Item(net, loop, 1);
  }

  Net net;
};

TEST_F(Gradient, AddBpUndoesBroadcasting) {
  const Array x = Counting({2, 3, 4});
  const Array y = Counting({3, 4});
  const Array dz = Counting({2, 3, 4});
  const std::vector<Array> gradients = kernels::Evaluate("add_bp", {x, y, dz});
  EXPECT_THAT(gradients, ElementsAre(kernels::MatchesArray(dz),
                                     ArrayNear({3, 4}, {12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34})));
  ops::PrimitiveC op("add_bp");
  EXPECT_EQ(op.Infer({Spec("f32[n,3,4]"), Spec("f32[3,4]"), Spec("f32[n,3,4]")})->ToString(),
            "(float32[n, 3, 4], float32[3, 4])");
  EXPECT_THROW(op.Infer({Spec("f32[2,3,4]"), Spec("f32[3,4]"), Spec("f32[3,4]")}), ValueError);
}

TEST_F(Gradient, BackwardOpsRunInGraphs) {
  const AnfNodePtr a = net.Input("a", Spec("f32[n,2]"));
  net.Return(net.Op("matmul_bp", {a, Constant(Counting({2, 2})), a}));
  EXPECT_THAT(Results(net.graph, {{"a", Floats({1, 2}, {1, 2})}}),
              ElementsAre(ArrayNear({1, 2}, {2, 8}), ArrayNear({2, 2}, {1, 2, 2, 4})));
}

TEST_F(Gradient, EveryOpHasOneOrSaysWhyNot) {
  const auto may_be_float = [](const ops::Port &port) {
    return port.kind != ops::Port::Kind::kAny && port.dtypes.contains(kNumberTypeFloat32);
  };
  for (const ops::OpDef &op : ops::BuiltinOps()) {
    // The transform itself follows values through a weight.
    if (op.name == "Assign" || op.expand != nullptr || ops::IsInferenceOnly(op) || ops::IsClassical(op)) continue;
    if (std::ranges::none_of(op.operands, may_be_float) || std::ranges::none_of(op.results, may_be_float)) continue;
    EXPECT_NE(ops::FindGradient(op), nullptr) << op.name << " needs the key gradient or no_gradient";
  }
}

TEST_F(Gradient, SumsOverUsesAndOutputs) {
  const AnfNodePtr x = net.Input("x", Spec("f32[n]"));
  net.Input("unused", Spec("f32[n]"));
  const AnfNodePtr pair = net.Op("MakeTuple", {net.Op("Mul", {x, x}), net.Call(Applying("Neg"), {x})});
  net.ReturnAll({net.Op("AddN", {pair}), net.Op("Mul", {x, net.Op("StopGradient", {x})})});
  const std::map<std::string, Array> inputs = {{"x", Floats({2}, {2, 3})}, {"unused", Counting({2})}};
  EXPECT_THAT(
    Results(Differentiate(net.graph, {.parameters = {0, 1}}), inputs),
    ElementsAre(ArrayNear({2}, {2, 6}), ArrayNear({2}, {4, 9}), ArrayNear({2}, {5, 8}), ArrayNear({2}, {0, 0})));
  EXPECT_THAT(Results(Differentiate(net.graph, {.parameters = {0}, .outputs = {{1}}}), inputs)[2],
              ArrayNear({2}, {2, 3}));
  EXPECT_THROW(Differentiate(net.graph, {.parameters = {2}}), UsageError);
}

TEST_F(Gradient, ResolvesBroadcastingAtRunTimeOnlyWhereItMust) {
  const AnfNodePtr x = net.Input("x", Spec("f32[n]"));
  net.ReturnAll({net.Op("Add", {x, net.Input("y", Spec("f32[m]"))}), net.Op("Add", {x, x})});
  // By the first parameter, of the first output alone, with a seed of ones.
  const FuncGraphPtr both = Differentiate(net.graph, {.parameters = {0}, .outputs = {{0}}});
  EXPECT_THAT(Results(both, {{"x", Counting({1})}, {"y", Counting({3})}})[2], ArrayNear({1}, {3}));
  EXPECT_THAT(Results(both, {{"x", Counting({3})}, {"y", Counting({3})}})[2], ArrayNear({3}, {1, 1, 1}));
  const FuncGraphPtr proved = Differentiate(net.graph, {.parameters = {0}, .outputs = {{1}}});
  EXPECT_EQ(Count(proved, "SumLike") + Count(proved, "ReduceSum") + Count(proved, "Reshape"), 0);
}

TEST_F(Gradient, FollowsALoopToTheSecondOrder) {
  const AnfNodePtr x = net.Input("x", Spec("f32[n]"));
  net.Return(Repeated(x, [](const Net &body, const AnfNodePtr &state, const AnfNodePtr &start) {
    return body.Op("Mul", {state, start});
  }));
  const FuncGraphPtr second =
    Differentiate(Differentiate(net.graph, {.parameters = {0}}), {.parameters = {0}, .outputs = {{1}}});
  EXPECT_THAT(Results(second, {{"x", Floats({2}, {1, 2})}, {"trips", Floats({}, {3})}}),
              ElementsAre(ArrayNear({2}, {1, 16}), ArrayNear({2}, {4, 32}), ArrayNear({2}, {12, 48})));
  EXPECT_THAT(Results(second, {{"x", Floats({1}, {2})}, {"trips", Floats({}, {0})}}),
              ElementsAre(ArrayNear({1}, {2}), ArrayNear({1}, {1}), ArrayNear({1}, {0})));
}

TEST_F(Gradient, FollowsAStateThatGrows) {
  const AnfNodePtr x = net.Input("x", Spec("f32[n]"));
  net.Return(Repeated(x, [](const Net &body, const AnfNodePtr &state, const AnfNodePtr &start) {
    return body.Op("Concat", {body.Op("Square", {state}), start});
  }));
  // The outputs are x**4, x**2 and x.
  EXPECT_THAT(
    Results(Differentiate(net.graph, {.parameters = {0}}), {{"x", Floats({1}, {2})}, {"trips", Floats({}, {2})}})[1],
    ArrayNear({1}, {37}));
}

TEST_F(Gradient, OfALoopAllocatesInStepWithItsTrips) {
  struct CountingMemory final : kernels::MemoryManager {
    void allocate_memory(Array &array) override {
      bytes += array.byte_size();
      kernels::HeapMemoryManager().allocate_memory(array);
    }
    size_t bytes = 0;
  };
  net.Return(Repeated(
    net.Input("x", Spec("f32[n]")),
    [](const Net &body, const AnfNodePtr &state, const AnfNodePtr &start) { return body.Op("Mul", {state, start}); }));
  const auto memory = std::make_shared<CountingMemory>();
  runtime::Executable executable(Differentiate(net.graph, {.parameters = {0}}), {.memory = memory});
  const auto bytes_for = [&](float trips) {
    memory->bytes = 0;
    const std::vector<Array> results =
      executable.Run({{"x", Floats({256}, std::vector<float>(256, 1))}, {"trips", Floats({}, {trips})}});
    EXPECT_THAT(results[1].ToVector<float>(), testing::Each(trips + 1));
    return memory->bytes;
  };
  EXPECT_LT(bytes_for(800), 12 * bytes_for(100));
}

TEST_F(Gradient, ReusesDrawsInBranchesAndLoops) {
  const Net dropping;
  dropping.Return(Dropout(dropping, dropping.Input()));
  const AnfNodePtr x = net.Input("x", Spec("f32[n]"));
  net.Return(Repeated(Dropout(net, x), [&](const Net &body, const AnfNodePtr &state, const AnfNodePtr & /*start*/) {
    const AnfNodePtr positive = body.Op("Greater", {body.Op("ReduceSum", {state}), Number(0)});
    const AnfNodePtr chosen =
      body.Op("If", {positive, NewValueNode(Applying("Neg")), NewValueNode(dropping.graph), state});
    return Dropout(body, chosen);
  }));
  // The function is linear, so at ones its gradient is its value.
  const std::vector<Array> results =
    Results(Differentiate(net.graph, {.parameters = {0}}),
            {{"x", Floats({999}, std::vector<float>(999, 1))}, {"trips", Floats({}, {2})}});
  EXPECT_THAT(results[0].ToVector<float>(), testing::Contains(-16));
  EXPECT_THAT(results[1], kernels::MatchesArray(results[0]));
}

TEST_F(Gradient, SeesAWeightAsItWasWhenRead) {
  const AnfNodePtr x = net.Input("x", Spec("f32[]"));
  const AnfNodePtr weight = net.Weight(Floats({}, {3}).ToTensor());
  net.Assign(weight, net.Op("Mul", {net.Load(weight), x}));
  net.Return(net.Op("Mul", {net.Load(weight), x}));
  runtime::Executable step(Differentiate(net.graph, {.parameters = {0, 1}}));
  EXPECT_THAT(step.Run({{"x", Floats({}, {2})}}),
              ElementsAre(ArrayNear({}, {12}), ArrayNear({}, {12}), ArrayNear({}, {4})));
  EXPECT_THAT(step.Run({{"x", Floats({}, {2})}})[0], ArrayNear({}, {24}));
}

TEST_F(Gradient, NamesTheOpThatHasNone) {
  const AnfNodePtr x = net.Input("x", Spec("f32[3]"));
  const AnfNodePtr distance = net.Op("JaccardDistance", {x, net.Input("y", Spec("f32[3]"))});
  distance->set_fullname_with_scope("metric");
  net.Return(net.Op("Mul", {distance, net.Input("z", Spec("f32[]"))}));
  EXPECT_THAT(
    [&] { Differentiate(net.graph, {.parameters = {0}}); },
    ThrowsMessage<ValueError>(HasSubstr("JaccardDistance 'metric': cannot be differentiated: it is a measure")));
  EXPECT_NO_THROW(Differentiate(net.graph, {.parameters = {2}}));
}

}  // namespace
}  // namespace mindspore::compiler
