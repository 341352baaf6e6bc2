#include <set>

#include "common/arrays.h"
#include "kernels/eager.h"
#include "kernels/scalar_types.h"
#include "ops/exp.h"
#include "ops/inference.h"
#include "ops/inference_only.h"
#include "ops/mul.h"
#include "ops/registry.h"
#include "runtime/cpu/device.h"

namespace mindspore::kernels {
namespace {

using testing::AllOf;
using testing::ElementsAre;

const EagerOptions kInPlace = {.in_place = true};

TEST(KernelTest, ExpOverflowsToInfinityAndUnderflowsGradually) {
  runtime::RegisterCpuKernels();
  ASSERT_EQ(FindKernel("Exp", runtime::kCpu, kNumberTypeFloat32)->device, runtime::kCpu);
  for (const std::string_view device : {kPortable, runtime::kCpu}) {
    SCOPED_TRACE(device);
    TrackingMemoryManager memory;
    const Array input = Floats({1, 1, 7}, {0, 1, -1, 100, -100, 0.01F, -0.01F});
    Array output(kNumberTypeFloat32);
    const std::unique_ptr<Kernel> kernel = MakeKernel(ops::Exp(), {&input}, {&output}, device);
    kernel->configure();
    EXPECT_FAILS(kernel->execute(), UsageError, "storage");
    memory.allocate_memory(output);
    kernel->execute();
    EXPECT_THAT(output, ArrayNear({1, 1, 7}, {1, 2.718282, 0.367879, kInf, 0, 1.010050, 0.990050}));
    EXPECT_EQ(std::fpclassify(output.data<float>()[4]), FP_SUBNORMAL);
    EXPECT_NEAR(output.data<float>()[4], 3.72e-44, 1.5e-45);
  }
}

TEST(KernelTest, IsConfiguredAgainForOtherShapesAndKeepsAFittingOutput) {
  Array input = Counting({2, 2});
  Array output = Array::Empty(kNumberTypeFloat32, {2, 2}, Order::kFortran);
  const Array given = output;
  const std::unique_ptr<Kernel> kernel = MakeKernel(ops::Mul(), {&input, &input}, {&output});
  kernel->configure();
  kernel->execute();
  EXPECT_THAT(given, ElementsNear({0, 1, 4, 9}));
  input = Counting({5});
  kernel->configure();
  HeapMemoryManager().allocate_memory(output);
  kernel->execute();
  EXPECT_THAT(output, ArrayNear({5}, {0, 1, 4, 9, 16}));
}

TEST(KernelTest, RefusesArraysThatDoNotFitTheOp) {
  const Array input = Counting({2});
  Array integers(kNumberTypeInt32);
  EXPECT_FAILS(MakeKernel(ops::Exp(), {&input}, {&integers})->configure(), TypeError, "its array is int32");
  EXPECT_FAILS(MakeKernel(ops::Exp(), {&input}, {}), UsageError, "needs 1 output");
  EXPECT_FAILS(MakeKernel(ops::PrimitiveC("Pow"), {&input}, {&integers}), ValueError, "is missing");
}

void FillWithSeven(const Call &call) { Fill(call.Out(), 7); }

TEST(KernelLookupTest, ADeviceFallsBackOnPortableKernels) {
  RegisterKernel({"Multiply", "abacus", {kNumberTypeFloat32}, DenseKernel(FillWithSeven)});
  const Array x = Floats({}, {3});
  const Array wide = Converted(x, kNumberTypeFloat64);
  const EagerOptions abacus = {.device = "abacus"};
  EXPECT_THAT(Evaluate(ops::Mul(), {x, x}, abacus)[0], ElementsNear({7}));
  EXPECT_THAT(Evaluate(ops::Mul(), {wide, wide}, abacus)[0], ElementsNear({9}));
  EXPECT_THAT(Evaluate("Add", {x, x}, {}, abacus)[0], ElementsNear({6}));
  EXPECT_THAT(Evaluate(ops::Mul(), {x, x})[0], ElementsNear({9}));
  EXPECT_EQ(FindKernel("Nothing", "abacus", kNumberTypeFloat32), nullptr);
  EXPECT_THROW(RegisterKernel({.op = "Nothing", .make = DenseKernel(FillWithSeven)}), UsageError);
  EXPECT_THROW(RegisterKernel({.op = "Mul"}), UsageError);
}

TEST(KernelLookupTest, EveryOpCanRunOnEveryCommonDTypeThatItAllows) {
  const std::set<std::string> structure = {"MakeTuple", "MakeList", "TupleGetItem", "Return",
                                           "If",        "While",    "UpdateState",  "Depend"};
  ASSERT_GT(ops::AllOps().size(), 100);
  for (const ops::OpDef *op : ops::AllOps()) {
    if (structure.contains(op->name) || op->name.starts_with("test.") || op->expand != nullptr) continue;
    if (ops::IsInferenceOnly(*op)) continue;
    // The runtime carries out the ops on containers itself, and ImageDecoder would need seven codecs.
    const auto is_any = [](const ops::Port &port) { return port.kind == ops::Port::Kind::kAny; };
    const bool on_containers =
      std::ranges::any_of(op->results, is_any) || (!op->operands.empty() && is_any(op->operands[0]));
    if ((on_containers && (op->name.starts_with("onnx.") || ops::IsClassical(*op))) || op->name == "onnx.ImageDecoder")
      continue;
    const auto typed = std::ranges::find(op->operands, 0, &ops::Port::variable);
    const ops::Port &port =
      typed != op->operands.end() ? *typed : (op->operands.empty() ? op->results : op->operands)[0];
    // The state of LinearAttention cannot be float64.
    const TypeSet allowed = op->name == "onnx.LinearAttention" ? op->results[1].dtypes : port.dtypes;
    const auto has_kernel = [&](TypeId dtype) { return FindKernel(op->name, kPortable, dtype) != nullptr; };
    for (int id = kNumberTypeBool; id <= kNumberTypeBFloat16; ++id) {
      const auto dtype = static_cast<TypeId>(id);
      if (!allowed.contains(dtype) || !(kNativeTypes | kHalfTypes).contains(dtype)) continue;
      EXPECT_TRUE(has_kernel(dtype) || (kHalfTypes.contains(dtype) && has_kernel(kNumberTypeFloat32)))
        << op->name << " on " << DTypeName(dtype);
    }
  }
}

TEST(EagerTest, FindsAnOpByClassNameOrSynonym) {
  const std::vector<Operand> operands = {Counting({2, 1}), Floats({2}, {2, 3}).ToTensor()};
  const auto product = ElementsAre(ArrayNear({2, 2}, {0, 0, 2, 3}));
  EXPECT_THAT(Evaluate(ops::Mul(), operands), product);
  EXPECT_THAT(Evaluate("Mul", operands), product);
  EXPECT_THAT(Evaluate("Multiply", operands), product);
}

TEST(EagerTest, ReportsFaultsAsInferenceDoes) {
  const Array x = Counting({2});
  const auto pair = std::make_shared<ValueTuple>(ValuePtrList{x.ToTensor(), x.ToTensor()});
  EXPECT_FAILS(Evaluate("Nothing", {x}), ValueError, "no op called Nothing");
  EXPECT_FAILS(Evaluate("Add", {x, Counting({3})}), ValueError, "float32[3]");
  EXPECT_FAILS(Evaluate("Add", {x, Converted(x, kNumberTypeInt8)}), TypeError, "same dtype");
  EXPECT_FAILS(Evaluate("Add", {x, x, x}), ValueError, "at most 2");
  EXPECT_FAILS(Evaluate("Add", {pair}), TypeError, "must be a tensor");
  EXPECT_FAILS(Evaluate("Exp", {MakeValue(1)}), TypeError, "x must be float32");
  EXPECT_FAILS(Evaluate("Exp", {Array(kNumberTypeFloat32)}), UsageError, "storage");
  EXPECT_FAILS(Evaluate("onnx.Div", {MakeValue(1), MakeValue(0)}), ValueError, "zero");
  for (const char *op : {"Exp", "Pow", "Where", "Cast"}) EXPECT_FAILS(Evaluate(op, {}), ValueError, "is missing");
  for (const char *op : {"Pow", "Cast"}) EXPECT_FAILS(Evaluate(op, {x}), ValueError, "is missing");
}

TEST(EagerTest, InPlaceWritesThroughAViewWithoutAllocating) {
  const auto memory = std::make_shared<TrackingMemoryManager>();
  const Array x = Counting({4});
  const EagerOptions options = {.in_place = true, .environment = std::make_shared<Environment>(memory)};
  EXPECT_EQ(Evaluate("Neg", {x.Sliced(0, 3, 2, -2)}, {}, options)[0].data<float>(), x.data<float>() + 3);
  EXPECT_THAT(x, ElementsNear({0, -1, 2, -3}));
  EXPECT_EQ(memory->allocations(), 0);
}

TEST(EagerTest, InPlaceReadsOverlappingOperandsBeforeItWrites) {
  const Array square = Counting({2, 2});
  Evaluate("Sub", {square, square.Transposed(Extents{1, 0})}, {}, kInPlace);
  EXPECT_THAT(square, ElementsNear({0, -1, 1, 0}));
  const Array line = Floats({4}, {1, 2, 3, 4});
  Evaluate("Add", {line.Sliced(0, 1, 3), line.Sliced(0, 0, 3)}, {}, kInPlace);
  EXPECT_THAT(line, ElementsNear({1, 3, 5, 7}));
  Evaluate("Sub", {line, line.Sliced(0, 0, 1)}, {}, kInPlace);
  EXPECT_THAT(line, ElementsNear({0, 2, 4, 6}));
}

TEST(EagerTest, InPlaceRefusesWhatCannotHoldTheResult) {
  const Array x = Counting({2, 2});
  const Array windows = Array::View(x.dtype(), x.bytes(), Extents{2, 2}, Extents{1, 1});
  EXPECT_FAILS(Evaluate("MatMul", {x, x}, {}, kInPlace), UsageError, "cannot work in place");
  EXPECT_FAILS(Evaluate("Add", {Counting({2}), x}, {}, kInPlace), ValueError, "cannot take the place");
  EXPECT_FAILS(Evaluate("Neg", {x.BroadcastTo(Extents{2, 2, 2})}, {}, kInPlace), ValueError, "coincide");
  EXPECT_FAILS(Evaluate("Neg", {windows}, {}, kInPlace), ValueError, "coincide");
  EXPECT_FAILS(Evaluate("Neg", {x.ToTensor()}, {}, kInPlace), ValueError, "a constant or a weight");
  EXPECT_THAT(x, ElementsNear({0, 1, 2, 3}));
}

void Swap(const Call &call) {
  Copy(call.In(1), call.Out(0));
  Copy(call.In(0), call.Out(1));
}

TEST(EagerTest, TwoResultsInPlaceMayInterleaveButNotCoincide) {
  static const ops::OpDef &def = ops::RegisterOp(
    {.name = "test.Swap", .operands = {{"x"}, {"y"}}, .results = {{"p"}, {"q"}}, .same_dtype = true, .in_place = true});
  RegisterKernel({.op = def.name, .dtypes = {kNumberTypeFloat32}, .make = StridedKernel(Swap)});
  const Array x = Counting({4});
  Evaluate(def.name, {x.Sliced(0, 0, 2, 2), x.Sliced(0, 1, 2, 2)}, {}, kInPlace);
  EXPECT_THAT(x, ElementsNear({1, 0, 3, 2}));
  EXPECT_FAILS(Evaluate(def.name, {x, x}, {}, kInPlace), ValueError, "coincide");
  EXPECT_FAILS(Evaluate(def.name, {MakeValue(1), MakeValue(2)}), TypeError, "no kernel for test.Swap on int64");
}

void InferSomeCount(ops::Inference &op) { op.SetShape({op.Fresh()}); }

TEST(EagerTest, HalvesUseTheFloat32KernelEvenIfDataDecidesTheShape) {
  static const ops::OpDef &def = ops::RegisterOp(
    {.name = "test.Sevens", .operands = {{"count"}}, .results = {{"y"}}, .same_dtype = true, .rule = InferSomeCount});
  const auto count = [](const Call &call, Extents &shape) { shape = {static_cast<int64_t>(call.Number(0))}; };
  RegisterKernel({.op = def.name, .dtypes = {kNumberTypeFloat32}, .make = DenseKernel(FillWithSeven, count)});
  for (const TypeId dtype : {kNumberTypeFloat32, kNumberTypeFloat16, kNumberTypeBFloat16}) {
    EXPECT_THAT(Evaluate(def.name, {Converted(Floats({}, {2}), dtype)})[0],
                AllOf(HasDType(dtype), ArrayNear({2}, {7, 7})));
  }
}

}  // namespace
}  // namespace mindspore::kernels
