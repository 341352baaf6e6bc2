// The package test builds this file too, so it uses only installed headers.

#include "common/graphs.h"
#include "kernels/registry.h"
#include "ops/inference.h"
#include "ops/registry.h"
#include "runtime/executable.h"

namespace mindspore::runtime {
namespace {

using kernels::Call;
using kernels::ElementsNear;
using kernels::Floats;
using testing::ElementsAre;

void FillWithSeven(const Call &call) { kernels::Fill(call.Out(), 7); }

/// An op whose kernel gives sevens, whatever its rule and its fold say.
void RegisterSevens(const std::string &name, ops::Rule rule, ops::Fold fold = nullptr) {
  if (ops::FindOp(name) != nullptr) return;
  ops::RegisterOp(
    {.name = name, .operands = {{"x"}}, .results = {{"y"}}, .same_dtype = true, .rule = rule, .fold = fold});
  kernels::RegisterKernel({.op = name, .dtypes = kIntegerTypes, .make = kernels::DenseKernel(FillWithSeven)});
}

class OwnKernelTest : public SymbolicTest {
 protected:
  Net net;
  const Array three = Array::Of<int64_t>({3}, {1, 2, 3});
};

TEST_F(OwnKernelTest, AnExecutablePrefersTheKernelsOfItsDevice) {
  kernels::RegisterKernel({"Neg", "abacus", {kNumberTypeFloat32}, kernels::DenseKernel(FillWithSeven)});
  net.Return(net.Op("Add", {net.Op("Neg", {net.Input("x", Spec("f32[]"))}), Number(1)}));
  EXPECT_THAT(Executable(net.graph, {.device = "abacus"}).Run({{"x", Floats({}, {3})}}),
              ElementsAre(ElementsNear({8})));
  EXPECT_THAT(Executable(net.graph).Run({{"x", Floats({}, {3})}}), ElementsAre(ElementsNear({-2})));
}

TEST_F(OwnKernelTest, AnOpWithoutAKernelIsNamedWhenCompiling) {
  RegisterSevens("IntegersOnly", nullptr);
  net.Return(net.Op("IntegersOnly", {net.Input("x", Spec("f32[n]"))}));
  EXPECT_FAILS(Executable(net.graph), TypeError, "no kernel for IntegersOnly on float32");
}

TEST_F(OwnKernelTest, DebugModeCatchesARuleThatIsWrongForSymbols) {
  RegisterSevens("WrongRule", [](ops::Inference &op) {
    const Dim size = op.Dims(0)[0];
    op.SetShape({size.is_static() ? size : size + 1});
  });
  net.Return(net.Op("WrongRule", {net.Input("x", Spec("i64[n]"))}));
  Executable executable(net.graph, {.debug = true});
  EXPECT_FAILS(executable.Run({{"x", three}}), ValueError, "has the shape [3], but the model needs [4]");
}

TEST_F(OwnKernelTest, DebugModeCatchesAFoldThatDisagreesWithTheKernel) {
  RegisterSevens("WrongFold", nullptr, [](ops::Inference &op) { return op.Elements(0); });
  net.Return(net.Op("WrongFold", {net.Op("onnx.Shape", {net.Input("x", Spec("i64[n]"))})}));
  Executable executable(net.graph, {.debug = true});
  EXPECT_FAILS(executable.Run({{"x", three}}), ValueError, "is [7], but was inferred as [3]");
  EXPECT_THAT(executable.Run({{"x", Array::Of({7}, std::vector<int64_t>(7))}}), ElementsAre(ElementsNear({7})));
}

}  // namespace
}  // namespace mindspore::runtime
