// The examples of docs/cpp.md.

#include "abstract/type_spec.h"
#include "common/common_test.h"
#include "compiler/check.h"
#include "kernels/eager.h"
#include "ops/conv2d.h"
#include "ops/neg.h"
#include "ops/reshape.h"
#include "runtime/executable.h"
#include "utils/tensor_construct_utils.h"

namespace mindspore {
namespace {

using kernels::Array;

TEST(Manual, InfersOneOp) {
  const auto sizes = symbolic::Context::Create();
  ops::Conv2D conv;
  conv.Init(64, {7, 7}, 1, PAD, {3, 3, 3, 3}, {1, 1, 2, 2});
  const AbstractBasePtr result =
    conv.Infer({abstract::ParseTypeSpec("f32[batch,3,H,W]", *sizes),
                TensorConstructUtils::CreateOnesTensor(kFloat32, {64, 3, 7, 7})->ToAbstract()});
  EXPECT_EQ(result->ToString(), "float32[batch, 64, (H + 1)//2, (W + 1)//2]");
}

TEST(Manual, ChecksAndRunsAGraph) {
  const auto sizes = symbolic::Context::Create();
  const auto graph = std::make_shared<FuncGraph>();
  const ParameterPtr x = graph->add_parameter();
  x->set_name("x");
  x->set_abstract(abstract::ParseTypeSpec("f32[n]", *sizes));
  graph->set_output(graph->NewCNode(std::make_shared<ops::Reshape>(), {x, NewValueNode(ShapeVector{-1, 2})}));

  const compiler::Report report = compiler::CheckGraph(graph);
  EXPECT_EQ(report.requirements.at(0).condition.ToString(), "n % 2 == 0");

  runtime::Executable executable(graph);
  const std::vector<Array> results = executable.Run({{"x", Array::Of<float>({6}, {1, 2, 3, 4, 5, 6})}});
  EXPECT_EQ(results.at(0).ToString(), "float32[3, 2]");
}

TEST(Manual, ComputesOneOp) {
  const Array x = Array::Of<float>({2}, {3, 4});
  EXPECT_EQ(kernels::Evaluate("Dot", {x, x}).at(0).ToVector<float>(), std::vector<float>{25});

  Array y;
  const auto kernel = kernels::MakeKernel(ops::Neg(), {&x}, {&y});
  kernel->configure();
  kernels::HeapMemoryManager().allocate_memory(y);
  kernel->execute();
  EXPECT_EQ(y.ToVector<float>(), (std::vector<float>{-3, -4}));
}

}  // namespace
}  // namespace mindspore
