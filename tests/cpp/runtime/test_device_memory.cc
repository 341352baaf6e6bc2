#include "common/graphs.h"
#include "kernels/strings.h"
#include "mock_device.h"
#include "runtime/containers.h"
#include "runtime/executable.h"

namespace mindspore::runtime {
namespace {

using kernels::ArrayNear;
using kernels::Converted;
using kernels::Counting;
using kernels::ElementsNear;
using kernels::Floats;
using testing::ElementsAre;

class DeviceMemoryTest : public SymbolicTest {
 protected:
  Executable Compile(std::vector<std::string> skipped = {}) const {
    RegisterDevice(std::string(MockDevice::kName),
                   [memory = device](int /*threads*/) { return std::make_unique<MockDevice>(memory); });
    return Executable(net.graph,
                      {.device = std::string(MockDevice::kName), .memory = host, .skipped_passes = std::move(skipped)});
  }

  /// Notes the run's steps in `steps`.
  std::vector<Array> Run(Executable &executable, const std::map<std::string, Array> &inputs) {
    std::vector<StepProfile> profile;
    std::vector<Array> results = executable.Run(inputs, &profile);
    steps.clear();
    for (const StepProfile &step : profile) {
      if (step.op != "planning") steps += (steps.empty() ? "" : " ") + step.op;
    }
    return results;
  }
  std::vector<Array> RunOnce(const std::map<std::string, Array> &inputs, std::vector<std::string> skipped = {}) {
    Executable executable = Compile(std::move(skipped));
    return Run(executable, inputs);
  }

  AnfNodePtr X(std::string_view spec) const { return net.Input("x", Spec(spec)); }
  AnfNodePtr Neg(const AnfNodePtr &x) const { return net.Op("Neg", {x}); }

  Net net;
  std::shared_ptr<ScrambledMemory> device = std::make_shared<ScrambledMemory>();
  std::shared_ptr<kernels::TrackingMemoryManager> host = std::make_shared<kernels::TrackingMemoryManager>();
  std::string steps;
};

TEST_F(DeviceMemoryTest, AnOpWithoutAKernelRunsOnTheHostBetweenCopies) {
  net.Return(Neg(net.Op("ReLU", {Neg(X("f32[n]"))})));
  Executable executable = Compile();
  EXPECT_THAT(Run(executable, {{"x", Floats({2}, {-1, 2})}}), ElementsAre(ElementsNear({-1, 0})));
  EXPECT_EQ(steps, "Upload Neg Download ReLU Upload Neg Download");
  EXPECT_THAT(Run(executable, {{"x", Floats({0}, {})}}), ElementsAre(ArrayNear({0}, {})));
  EXPECT_THAT(Run(executable, {{"x", Floats({3}, {3, -4, -5})}}), ElementsAre(ElementsNear({0, -4, -5})));
}

TEST_F(DeviceMemoryTest, ATensorAndItsViewsShareOneCopy) {
  const AnfNodePtr x = X("f32[2,2]");
  const AnfNodePtr sum = net.Op("Add", {net.Op("Transpose", {x}), x});
  const AnfNodePtr scaled = net.Op("Mul", {sum, x});
  net.Return(net.Op("Sub", {net.Op("Transpose", {scaled}), scaled}));
  EXPECT_THAT(RunOnce({{"x", Counting({2, 2})}}, {"chains"}), ElementsAre(ElementsNear({0, 3, -3, 0})));
  EXPECT_EQ(steps, "Upload Add Mul Download Sub");
}

TEST_F(DeviceMemoryTest, ResultsAreRowMajorAndHaveStorageOfTheirOwn) {
  const AnfNodePtr y = Neg(net.Op("Transpose", {X("f32[2,3]")}));
  const AnfNodePtr nested = net.Op("MakeTuple", {net.Op("Transpose", {y})});
  net.ReturnAll({y, y, nested});
  const std::vector<Array> results = RunOnce({{"x", Counting({2, 3})}});
  const auto transposed = ArrayNear({3, 2}, {0, -3, -1, -4, -2, -5});
  ASSERT_THAT(results, ElementsAre(transposed, transposed, ArrayNear({2, 3}, {0, -1, -2, -3, -4, -5})));
  EXPECT_TRUE(std::ranges::all_of(results, &Array::is_contiguous));
  EXPECT_NE(results[0].bytes(), results[1].bytes());
}

TEST_F(DeviceMemoryTest, ARunAtTheSameSizesAllocatesOnlyItsResults) {
  net.Return(Neg(net.Op("ReLU", {net.Op("Add", {X("f32[n]"), Number(1)})})));
  Executable executable = Compile();
  executable.Run({{"x", Counting({100})}});
  const std::pair before(host->allocations(), device->allocations());
  executable.Run({{"x", Counting({100})}});
  EXPECT_EQ(std::pair(host->allocations() - 1, device->allocations()), before);
}

TEST_F(DeviceMemoryTest, AWeightIsCopiedAgainOnlyWhenItHasChanged) {
  const tensor::TensorPtr weight = Floats({2}, {10, 20}).ToTensor();
  net.Return(net.Op("Add", {X("f32[2]"), net.Weight(weight)}));
  Executable executable = Compile();
  for (const size_t uploads : {2, 3}) {
    EXPECT_THAT(executable.Run({{"x", Counting({2})}}), ElementsAre(ElementsNear({10, 21})));
    EXPECT_EQ(device->uploads, uploads);
  }
  static_cast<float *>(weight->data_c())[1] = 30;
  EXPECT_THAT(executable.Run({{"x", Counting({2})}}), ElementsAre(ElementsNear({10, 31})));
}

TEST_F(DeviceMemoryTest, TheHostFetchesAnUpdatedWeightOnlyWhenItReadsIt) {
  const tensor::TensorPtr total = Floats({2}, {10, 20}).ToTensor();
  const AnfNodePtr x = X("f32[2]");
  const AnfNodePtr weight = net.Weight(total);
  net.Assign(weight, net.Op("Add", {net.Load(weight), x}));
  net.Return(Neg(net.Load(weight)));
  Executable executable = Compile();
  EXPECT_THAT(executable.Run({{"x", Floats({2}, {1, 2})}}), ElementsAre(ElementsNear({-11, -22})));
  EXPECT_THAT(executable.Run({{"x", Floats({2}, {1, 2})}}), ElementsAre(ElementsNear({-12, -24})));
  EXPECT_EQ(std::pair(device->uploads, device->downloads), std::pair(size_t{3}, size_t{2}));
  EXPECT_THAT(Array::FromTensor(total), ElementsNear({12, 24}));
  EXPECT_EQ(device->downloads, 3);
}

TEST_F(DeviceMemoryTest, TheHostAndTheDeviceTakeTurnsWithAWeight) {
  const tensor::TensorPtr total = Floats({}, {0}).ToTensor();
  net.Return(net.Call(Incrementing(total), {X("f32[]")}));
  Executable on_host(net.graph);
  const Net overwriter;
  const AnfNodePtr given = overwriter.Input("x", Spec("f32[]"));
  overwriter.Assign(overwriter.Weight(total), overwriter.Op("Neg", {given}));
  Executable overwrites(overwriter.Return(given));
  const std::map<std::string, Array> inputs = {{"x", Floats({}, {-50})}};
  {
    Executable on_device = Compile();
    for (Executable *executable : {&on_device, &on_host, &on_device, &on_device}) executable->Run(inputs);
    EXPECT_THAT(Array::FromTensor(total), ElementsNear({4}));
    for (Executable *executable : {&on_device, &overwrites, &on_device}) executable->Run(inputs);
  }
  EXPECT_THAT(Array::FromTensor(total), ElementsNear({51}));
}

TEST_F(DeviceMemoryTest, AnInputOnTheDeviceLeavesTheResultsThere) {
  const AnfNodePtr x = X("f32[n]");
  net.ReturnAll({Neg(x), net.Op("ReLU", {x}), x});
  Executable executable = Compile();
  const std::map<std::string, Array> inputs = {{"x", executable.Upload(Floats({2}, {-1, 2}))}};
  const std::vector<Array> results = Run(executable, inputs);
  EXPECT_EQ(steps, "Neg Download ReLU Identity");
  EXPECT_EQ(std::ranges::count(results, device.get(), &Array::space), 3);
  EXPECT_THAT(results, ElementsAre(ElementsNear({1, -2}), ElementsNear({0, 2}), ElementsNear({-1, 2})));
  EXPECT_FAILS(Executable(net.graph).Run(inputs), UsageError, "'x' is on mock, but the model is compiled for the CPU");
}

TEST_F(DeviceMemoryTest, SizesStayOnTheHost) {
  const AnfNodePtr x = X("f32[n]");
  const AnfNodePtr shape = net.Op("Concat", {Sizes({2}), net.Op("onnx.Shape", {x})});
  net.Return(net.Op("onnx.Expand", {x, shape}));
  EXPECT_THAT(RunOnce({{"x", Counting({2})}}), ElementsAre(ArrayNear({2, 2}, {0, 1, 0, 1})));
  EXPECT_EQ(steps, "Upload onnx.Expand Download");
  EXPECT_THAT(RunOnce({{"x", Counting({2})}}, {"shapes"}), ElementsAre(ArrayNear({2, 2}, {0, 1, 0, 1})));
  EXPECT_EQ(steps, "onnx.Shape Concat Upload onnx.Expand Download");
}

TEST_F(DeviceMemoryTest, SizesThatDependOnDataAreFoundOnTheHost) {
  net.Return(Neg(net.Op("onnx.NonZero", {Neg(X("f32[n]"))})));
  EXPECT_THAT(RunOnce({{"x", Floats({4}, {0, 5, 0, 7})}}), ElementsAre(ArrayNear({1, 2}, {-1, -3})));
  EXPECT_EQ(steps, "Upload Neg Download onnx.NonZero Upload Neg Download");
}

TEST_F(DeviceMemoryTest, OnlyTheConditionOfABranchComesToTheHost) {
  const AnfNodePtr x = X("f32[]");
  const AnfNodePtr condition = net.Op("Less", {x, Number(0)});
  net.Return(Neg(net.Op("If", {condition, NewValueNode(Applying("Neg")), NewValueNode(Applying("Square")), Neg(x)})));
  Executable executable = Compile();
  EXPECT_THAT(Run(executable, {{"x", Floats({}, {-3})}}), ElementsAre(ElementsNear({3})));
  EXPECT_THAT(Run(executable, {{"x", Floats({}, {3})}}), ElementsAre(ElementsNear({-9})));
  EXPECT_EQ(steps, "Upload UploadIfChanged Less Neg Download Square Neg Download");
}

TEST_F(DeviceMemoryTest, SequencesStayOnTheHost) {
  const AnfNodePtr x = X("f32[2]");
  const AnfNodePtr both = net.Op("onnx.SequenceConstruct", {x, Neg(x)});
  net.ReturnAll({both, Neg(net.Op("onnx.ConcatFromSequence", {both}, {{"axis", MakeValue<int64_t>(0)}}))});
  const std::vector<Array> results = RunOnce({{"x", Floats({2}, {1, 2})}});
  EXPECT_THAT(Sequence::Of(results[0])->tensors()[1], ElementsNear({-1, -2}));
  EXPECT_THAT(results[1], ElementsNear({-1, -2, 1, 2}));
}

TEST_F(DeviceMemoryTest, StringsStayOnTheHost) {
  const AnfNodePtr x = X("string[1]");
  net.Return(net.Op("Concat", {x, x}));
  const std::vector<Array> results = RunOnce({{"x", kernels::StringArray(kernels::Extents{1}, {"word"})}});
  EXPECT_EQ(kernels::TextOf(kernels::StringsIn(results[0])[1]), "word");
  EXPECT_EQ(steps, "Concat");
}

TEST_F(DeviceMemoryTest, AnExecutableWorksAfterTheDeviceWasFull) {
  net.Return(Neg(X("f32[n]")));
  Executable executable = Compile();
  device->largest = 1024;
  EXPECT_FAILS(executable.Run({{"x", Counting({1000})}}), AllocationError, "the device is full");
  EXPECT_THAT(executable.Run({{"x", Counting({2})}}), ElementsAre(ElementsNear({0, -1})));
}

TEST_F(DeviceMemoryTest, AChainEndsAtAnOpThatTheDeviceDoesNotTake) {
  const AnfNodePtr x = X("f64[n]");
  net.Return(net.Op("Abs", {Neg(net.Op("Add", {net.Op("Mul", {x, x}), x}))}));
  EXPECT_THAT(RunOnce({{"x", Array::Of<double>({2}, {2, 3})}}), ElementsAre(ElementsNear({6, 12})));
  EXPECT_EQ(steps, "Upload Elementwise Download Abs");
}

TEST_F(DeviceMemoryTest, HalvesAreWidenedOnlyForADeviceThatAsksForThat) {
  const auto half = [](const Array &array) { return Converted(array, kNumberTypeFloat16); };
  const AnfNodePtr x = X("f16[n,2]");
  const auto times = [&](const std::vector<float> &matrix) {
    return net.Op("onnx.MatMul", {x, net.Weight(half(Floats({2, 2}, matrix)).ToTensor())});
  };
  const AnfNodePtr biased = net.Op("Add", {times({0, 1, 1, 0}), Constant(half(Floats({2}, {10, 20})))});
  net.ReturnAll({Neg(net.Op("Minimum", {biased, Constant(half(Floats({}, {21})))})), times({2, 0, 0, 3})});
  const std::map<std::string, Array> inputs = {{"x", half(Counting({2, 2}))}};
  const auto expected = ElementsAre(ElementsNear({-11, -20, -13, -21}), ElementsNear({0, 3, 4, 9}));
  EXPECT_THAT(RunOnce(inputs), expected);
  EXPECT_EQ(steps, "Upload UploadIfChanged MatMul Download Download");
  Executable on_cpu(net.graph);
  EXPECT_THAT(Run(on_cpu, inputs), expected);
  EXPECT_EQ(steps, "Cast MatMul Cast Cast");
}

}  // namespace
}  // namespace mindspore::runtime
