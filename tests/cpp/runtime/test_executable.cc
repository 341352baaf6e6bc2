#include <thread>

#include "common/graphs.h"
#include "runtime/executable.h"

namespace mindspore::runtime {
namespace {

using kernels::ArrayNear;
using kernels::Counting;
using kernels::ElementsNear;
using kernels::Extents;
using kernels::Floats;
using kernels::MatchesArray;
using testing::ElementsAre;

/// Optimised, and in debug mode.
class ExecutableTest : public SymbolicTest, public testing::WithParamInterface<bool> {
 protected:
  Executable Compile(const std::shared_ptr<kernels::MemoryManager> &own = nullptr) const {
    return Executable(net.graph, {.threads = 1, .debug = GetParam(), .memory = own != nullptr ? own : memory});
  }
  AnfNodePtr X(std::string_view spec) const { return net.Input("x", Spec(spec)); }
  AnfNodePtr If(const FuncGraphPtr &yes, const FuncGraphPtr &no, const AnfNodePtr &argument) const {
    return net.Op("If", {net.Input("c", Spec("bool[]")), NewValueNode(yes), NewValueNode(no), argument});
  }
  static Array Bool(bool value) { return Array::Of<bool>({}, {value}); }

  /// `relu(x @ w - 3) + 1`, with a `w` that swaps two columns. The ones are a vector, so that their sum is a second
  /// step.
  void BuildLayer() const {
    const AnfNodePtr product = net.Op("MatMul", {X("f32[n,2]"), net.Weight(Floats({2, 2}, {0, 1, 1, 0}).ToTensor())});
    net.Return(net.Op(
      "Add", {net.Op("ReLU", {net.Op("Sub", {product, Number(3)})}), net.Weight(Floats({2}, {1, 1}).ToTensor())}));
  }
  static auto LayerOfCounting(int64_t rows) {
    std::vector<double> values(2 * rows);
    for (int64_t i = 0; i < 2 * rows; ++i) values[i] = std::max<int64_t>((i ^ 1) - 3, 0) + 1;
    return ElementsAre(ArrayNear({rows, 2}, values));
  }

  Net net;
  std::shared_ptr<kernels::TrackingMemoryManager> memory = std::make_shared<kernels::TrackingMemoryManager>();
  const tensor::TensorPtr counter = Floats({}, {0}).ToTensor();
};

INSTANTIATE_TEST_SUITE_P(Debug, ExecutableTest, testing::Bool());

TEST_P(ExecutableTest, ServesEverySize) {
  BuildLayer();
  Executable executable = Compile();
  for (const int64_t rows : {3, 1, 0, 200, 3}) {
    EXPECT_THAT(executable.Run({{"x", Counting({rows, 2})}}), LayerOfCounting(rows));
  }
  const Array strided = Converted(Counting({4, 2}), kNumberTypeFloat32, kernels::Order::kFortran);
  EXPECT_THAT(executable.Run({{"x", strided}}), LayerOfCounting(4));
}

TEST_P(ExecutableTest, ARepeatedRunAllocatesOnlyItsOutput) {
  BuildLayer();
  Executable executable = Compile();
  executable.Run({{"x", Counting({50, 2})}});
  const size_t allocations = memory->allocations();
  const size_t live = memory->live_bytes();
  EXPECT_THAT(executable.Run({{"x", Counting({50, 2})}}), LayerOfCounting(50));
  EXPECT_EQ(memory->allocations(), allocations + 1);
  EXPECT_EQ(memory->live_bytes(), live);
  EXPECT_GE(executable.memory_use().peak_live_bytes, 400);
  EXPECT_GE(executable.memory_use().arena_bytes, executable.memory_use().peak_live_bytes);
}

TEST_P(ExecutableTest, WorksAfterMemoryRanOut) {
  BuildLayer();
  std::vector<std::byte> buffer((1 << 20) + kernels::kAlignment);
  const auto buddy = std::make_shared<kernels::BuddyMemoryManager>(buffer);
  {
    Executable executable = Compile(buddy);
    // The first has no room for the arena, and the second none for the result.
    for (const int64_t too_many : {200000, 100000}) {
      EXPECT_THAT(executable.Run({{"x", Counting({3, 2})}}), LayerOfCounting(3));
      EXPECT_THROW(executable.Run({{"x", Counting({too_many, 2})}}), AllocationError);
      EXPECT_THAT(executable.Run({{"x", Counting({3, 2})}}), LayerOfCounting(3));
    }
  }
  EXPECT_EQ(buddy->free_bytes(), 1 << 20);
}

TEST_P(ExecutableTest, ResultsOutliveLaterRunsAndTheExecutable) {
  BuildLayer();
  std::vector<Array> first;
  {
    Executable executable = Compile();
    net = Net();
    first = executable.Run({{"x", Counting({3, 2})}});
    executable.Run({{"x", Floats({3, 2}, {9, 9, 9, 9, 9, 9})}});
  }
  EXPECT_THAT(first, LayerOfCounting(3));
  EXPECT_EQ(memory->live_bytes(), 24);
}

TEST_P(ExecutableTest, ThreadsTakeTurns) {
  BuildLayer();
  Executable executable = Compile();
  const auto work = [&](int64_t rows) {
    for (int i = 0; i < 20; ++i) EXPECT_THAT(executable.Run({{"x", Counting({rows, 2})}}), LayerOfCounting(rows));
  };
  const std::jthread other(work, 5);
  work(2);
}

TEST_P(ExecutableTest, RefusesBadInputsAndWorksAfterwards) {
  const AnfNodePtr pairs = net.Op("Reshape", {X("f32[n]"), Sizes({-1, 2})});
  net.Return(net.Op("Concat", {net.Op("Reshape", {pairs, Sizes({-1})}), net.Input("y", Spec("f32[2*m + n]"))}));
  Executable executable = Compile();
  const Array two = Counting({2});
  const auto run = [&](const Array &x, const Array &y) { return executable.Run({{"x", x}, {"y", y}}); };
  EXPECT_FAILS(executable.Run({{"x", two}}), UsageError, "'y' is missing");
  EXPECT_FAILS(executable.Run({{"x", two}, {"z", two}}), UsageError, "no input called 'z'");
  EXPECT_FAILS(run(Converted(two, kNumberTypeInt32), two), TypeError, "must be float32[n]");
  EXPECT_FAILS(run(Counting({2, 1}), two), ValueError, "must be float32[n]");
  EXPECT_FAILS(run(Array(kNumberTypeFloat32, Extents{2}), two), UsageError, "no storage");
  EXPECT_FAILS(run(two, Counting({3})), ValueError, "'y' must be");
  EXPECT_FAILS(run(two, Counting({0})), ValueError, "'y' must be");
  for (int again = 0; again < 2; ++again) EXPECT_FAILS(run(Counting({3}), Counting({3})), ValueError, "n = 3");
  EXPECT_THAT(run(two, Counting({4})), ElementsAre(ElementsNear({0, 1, 0, 1, 2, 3})));
}

TEST_P(ExecutableTest, InputsNeedNamesOfTheirOwn) {
  net.Return(net.Op("Sub", {X("f32[n]"), X("f32[n]")}));
  EXPECT_FAILS(Compile(), ValueError, "two inputs are called 'x'");
}

TEST_P(ExecutableTest, AnInputDeclaredByAnExampleTakesOtherValues) {
  net.Return(net.Op("Neg", {net.Input("x", Array::Of<int64_t>({2}, {1, 2}).ToTensor()->ToAbstract())}));
  EXPECT_THAT(Compile().Run({{"x", Array::Of<int64_t>({2}, {5, 6})}}), ElementsAre(ElementsNear({-5, -6})));
}

TEST_P(ExecutableTest, APairwiseOperandMayTurnOutToBeOneSubArray) {
  net.Return(net.Op("Dot", {X("f32[n,2]"), net.Input("y", Spec("f32[m,2]"))}, {{"axes", kernels::Ints({1})}}));
  Executable executable = Compile();
  const auto run = [&](int64_t n, int64_t m) {
    return executable.Run({{"x", Counting({n, 2})}, {"y", Counting({m, 2})}});
  };
  EXPECT_THAT(run(2, 2), ElementsAre(ElementsNear({1, 13})));
  EXPECT_THAT(run(2, 1), ElementsAre(ElementsNear({1, 3})));
  EXPECT_THROW(run(2, 3), ValueError);
}

TEST_P(ExecutableTest, EveryOutputHasStorageOfItsOwn) {
  const AnfNodePtr x = X("f32[n]");
  const AnfNodePtr negated = net.Op("Neg", {x});
  const AnfNodePtr inner = net.Op("MakeTuple", {negated, net.Op("Identity", {x})});
  net.ReturnAll({x, Number(4), net.Weight(counter), negated, inner, net.Op("onnx.Shape", {x})});
  Executable executable = Compile();
  const Array input = Floats({2}, {1, 2});
  for (int run = 0; run < 2; ++run) {
    const std::vector<Array> results = executable.Run({{"x", input}});
    const std::vector<std::vector<double>> expected = {{1, 2}, {4}, {0}, {-1, -2}, {-1, -2}, {1, 2}, {2}};
    ASSERT_EQ(results.size(), expected.size());
    for (size_t i = 0; i < results.size(); ++i) {
      EXPECT_THAT(results[i], ElementsNear(expected[i])) << i;
      Fill(results[i], 99);
    }
  }
}

TEST_P(ExecutableTest, CallsAGraphWithSeveralShapesAndUnpacksItsTuple) {
  const Net callee;
  const AnfNodePtr argument = callee.Input();
  callee.ReturnAll({callee.Call(Applying("Neg"), {argument}), argument});
  const AnfNodePtr vector = net.Call(callee.graph, {X("f32[n]")});
  const AnfNodePtr scalar = net.Call(callee.graph, {Number(5)});
  const AnfNodePtr item = net.Op("TupleGetItem", {scalar, NewValueNode(-2)});
  net.ReturnAll({net.Op("Concat", {vector}), item});
  EXPECT_THAT(Compile().Run({{"x", Floats({2}, {1, 2})}}),
              ElementsAre(ArrayNear({4}, {-1, -2, 1, 2}), ArrayNear({}, {-5})));
}

TEST_P(ExecutableTest, IfRunsOneBranchAndMayChangeTheShape) {
  const Net twice;
  const AnfNodePtr argument = twice.Input();
  twice.Return(twice.Op("Concat", {argument, argument}));
  const Net same;
  same.Return(same.Input());
  net.Return(net.Op("Neg", {If(twice.graph, same.graph, net.Op("Neg", {X("f32[n]")}))}));
  Executable executable = Compile();
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(executable.Run({{"x", Counting({2})}, {"c", Bool(true)}}), ElementsAre(ElementsNear({0, 1, 0, 1})));
    EXPECT_THAT(executable.Run({{"x", Counting({3})}, {"c", Bool(false)}}), ElementsAre(ElementsNear({0, 1, 2})));
  }
}

TEST_P(ExecutableTest, AFaultInABranchShowsOnlyWhenItRuns) {
  const Net pairs;
  pairs.Return(pairs.Op("Reshape", {pairs.Op("Reshape", {pairs.Input(), Sizes({-1, 2})}), Sizes({-1})}));
  net.Return(If(pairs.graph, Applying("Neg"), X("f32[n]")));
  Executable executable = Compile();
  EXPECT_FAILS(executable.Run({{"x", Counting({3})}, {"c", Bool(true)}}), ValueError, "Reshape");
  EXPECT_THAT(executable.Run({{"x", Counting({3})}, {"c", Bool(false)}}), ElementsAre(ElementsNear({0, -1, -2})));
  EXPECT_THAT(executable.Run({{"x", Counting({2})}, {"c", Bool(true)}}), ElementsAre(ElementsNear({0, 1})));
}

TEST_P(ExecutableTest, LoadSeesTheAssignsBeforeItAndNoOthers) {
  // Its declared type holds the first value, which must not be taken for a constant.
  const tensor::TensorPtr value = Array::Of<int64_t>({1}, {1}).ToTensor();
  const AnfNodePtr weight = net.Weight(value);
  weight->set_abstract(value->ToAbstract());
  const AnfNodePtr before = net.Load(weight);
  net.Assign(weight, net.Op("Add", {before, before}));
  const AnfNodePtr after = net.Load(weight);
  net.ReturnAll({before, after, net.Op("Neg", {net.Op("Depend", {weight, after})})});
  Executable executable = Compile();
  EXPECT_THAT(executable.Run({}), ElementsAre(ElementsNear({1}), ElementsNear({2}), ElementsNear({-2})));
  EXPECT_THAT(executable.Run({}), ElementsAre(ElementsNear({2}), ElementsNear({4}), ElementsNear({-4})));
}

TEST_P(ExecutableTest, EffectsInCallsAndBranchesHappenEvenIfOnlyAShapeIsUsed) {
  const AnfNodePtr called = net.Call(Incrementing(counter), {X("f32[n]")});
  net.Return(net.Op("onnx.Shape", {If(Incrementing(counter), Applying("Neg"), called)}));
  Executable executable = Compile();
  EXPECT_THAT(executable.Run({{"x", Counting({3})}, {"c", Bool(false)}}), ElementsAre(ElementsNear({3})));
  EXPECT_THAT(Array::FromTensor(counter), ElementsNear({1}));
  executable.Run({{"x", Counting({3})}, {"c", Bool(true)}});
  EXPECT_THAT(Array::FromTensor(counter), ElementsNear({3}));
}

TEST_P(ExecutableTest, OnlyAWeightCanBeAssignedTo) {
  const Net setter;
  setter.Assign(setter.Input(), Number(5));
  setter.Return(Number(0));
  net.Return(If(setter.graph, setter.graph, net.Weight(counter)));
  Compile().Run({{"c", Bool(true)}});
  EXPECT_THAT(Array::FromTensor(counter), ElementsNear({5}));
  for (const int target : {0, 1, 2}) {
    net = Net();
    const AnfNodePtrList targets = {X("f32[]"), Number(1), net.Op("Identity", {net.Weight(counter)})};
    net.Return(target == 0 ? If(setter.graph, setter.graph, targets[0]) : net.Call(setter.graph, {targets[target]}));
    EXPECT_FAILS(Compile(), ValueError, "only a weight can be assigned to");
  }
}

/// A layer of 16 channels, enough for its weight to be packed, which gives 16 times the weight's value for ones.
class PackedWeightTest : public SymbolicTest, public testing::WithParamInterface<std::string> {
 protected:
  Array Filled(int64_t rows, double value) const {
    Array array =
      Array::Empty(kNumberTypeFloat32, GetParam() == "onnx.Conv" ? Extents{rows, 16, 1, 1} : Extents{rows, 16});
    Fill(array, value);
    return array;
  }
  AnfNodePtr Layer(const AnfNodePtr &by) const {
    if (GetParam() == "MatMul") return net.Op("MatMul", {x, by}, {{"transpose_b", MakeValue(true)}});
    return net.Op(GetParam(), {x, by});
  }

  Net net;
  const tensor::TensorPtr value = Filled(16, 1).ToTensor();
  const AnfNodePtr weight = net.Weight(value);
  const AnfNodePtr x = net.Input("x", Spec(GetParam() == "onnx.Conv" ? "f32[n,16,1,1]" : "f32[n,16]"));
};

INSTANTIATE_TEST_SUITE_P(Layers, PackedWeightTest, testing::Values("MatMul", "onnx.MatMul", "onnx.Conv"));

TEST_P(PackedWeightTest, IsRefreshedWhenItsTensorChanges) {
  Executable executable(net.Return(Layer(weight)), {.threads = 1});
  float now = 1;
  for (const int64_t rows : {8, 8, 1, 8}) {
    EXPECT_THAT(executable.Run({{"x", Filled(rows, 1)}}), ElementsAre(MatchesArray(Filled(rows, 16 * now))));
    std::fill_n(static_cast<float *>(value->data_c()), value->ElementsNum(), ++now);
  }
}

TEST_P(PackedWeightTest, IsRefreshedAfterAnAssign) {
  const AnfNodePtr before = Layer(weight);
  net.Assign(weight, net.Op("Depend", {net.Op("Add", {net.Load(weight), Number(1)}), before}));
  const AnfNodePtr loaded = net.Load(weight);
  net.ReturnAll({before, Layer(net.Op("Depend", {weight, loaded})), Layer(loaded)});
  Executable executable(net.graph, {.threads = 1});
  for (const double now : {1, 2, 3}) {
    const auto after = MatchesArray(Filled(8, 16 * (now + 1)));
    EXPECT_THAT(executable.Run({{"x", Filled(8, 1)}}), ElementsAre(MatchesArray(Filled(8, 16 * now)), after, after));
  }
}

}  // namespace
}  // namespace mindspore::runtime
