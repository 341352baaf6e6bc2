#include <gmock/gmock.h>
#include <unistd.h>

#include "common/graphs.h"
#include "compiler/check.h"
#include "formats/onnx/model.h"
#include "formats/onnx/save.h"
#include "formats/onnx/writer/graph_converter.h"
#include "formats/onnx/writer/operators.h"
#include "formats/onnx/writer/rewrites.h"
#include "formats/weight_file.h"
#include "ops/inference_only.h"
#include "ops/registry.h"
#include "utils/text.h"

namespace mindspore::onnx {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

TEST(OnnxWriter, EveryOpIsWrittenOrRefusedWithAReason) {
  std::vector<std::string> refused;
  for (const ops::OpDef *def : ops::AllOps()) {
    if (ops::IsInferenceOnly(*def) || ops::IsClassical(*def)) continue;
    if (writer::ReasonToRefuse(*def)) {
      refused.push_back(def->name);
    } else {
      EXPECT_TRUE(writer::IsStructural(def->name) || writer::HasOperator(*def) || writer::RewriteOf(*def) != nullptr ||
                  def->expand != nullptr)
        << def->name << " needs an operator, a rewrite, an expansion or a reason to be refused";
    }
  }
  EXPECT_THAT(refused, ElementsAre("Assign", "Mfcc"));
}

class Saving : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path folder_ = fs::path(testing::TempDir()) / fmt::format("primir-onnx-save-{}", getpid());
};

TEST_F(Saving, CallsTuplesAndNumbersBecomeTensors) {
  const auto context = symbolic::Context::Create();
  const Net net;
  const AnfNodePtr x = net.Input(
    "x", std::make_shared<abstract::AbstractTensor>(kNumberTypeFloat32, abstract::Shape{context->Symbol("n"), 6}));
  const AnfNodePtr rows =
    net.Op("Reshape", {net.Call(Applying("Neg"), {x}), NewValueNode(std::vector<int64_t>{-1, 3})});
  const AnfNodePtr pair = net.Op("MakeTuple", {rows, rows});
  const FuncGraphPtr graph = net.ReturnAll({net.Op("Concat", {pair}), pair, NewValueNode(int64_t{4})});
  Save(graph, compiler::CheckGraph(graph), folder_ / "net.onnx");

  const Model model = Model::Load(folder_ / "net.onnx");
  std::vector<std::string> outputs;
  for (const auto &[name, type] : model.report().outputs)
    outputs.push_back(fmt::format("{} {}", name, *type->BuildShape()));
  EXPECT_THAT(outputs, ElementsAre("output0 [4*n, 3]", "output1_0 [2*n, 3]", "output1_1 [2*n, 3]", "output2 []"));
}

TEST_F(Saving, WeightsFollowTheHeaderAndAreStoredOnce) {
  const tensor::TensorPtr tensor = kernels::Array::Of({3}, std::vector<uint8_t>{'a', 'b', 'c'}).ToTensor();
  formats::WeightFile weights(folder_ / "net", {}, "head");
  EXPECT_EQ(weights.Add(tensor), 64);
  EXPECT_EQ(weights.Add(tensor), 64);
  const std::string name = weights.Write();
  weights.Commit(formats::Encoded(name));
  EXPECT_EQ(formats::MapFile(folder_ / name).view, "head" + std::string(60, '\0') + "abc");
}

TEST_F(Saving, WeightsWithoutTheirModelAreRemoved) {
  {
    formats::WeightFile weights(folder_ / "net", {});
    weights.Add(kernels::Floats({1}, {1}).ToTensor());
    EXPECT_TRUE(fs::exists(folder_ / weights.Write()));
  }
  EXPECT_TRUE(fs::is_empty(folder_));
}

}  // namespace
}  // namespace mindspore::onnx
