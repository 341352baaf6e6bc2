// What only a graph built in C++ can hold.

#include <gtest/gtest.h>

#include <cstring>

#include "compiler/check.h"
#include "formats/mindir/model.h"
#include "formats/mindir/save.h"

namespace mindspore {
namespace {

using abstract::AbstractTensor;

class MindirSave : public testing::Test {
 protected:
  ~MindirSave() override { std::filesystem::remove(path_); }

  AnfNodePtr Input(const std::string &name, AbstractBasePtr type) {
    const ParameterPtr input = graph_->add_parameter();
    input->set_name(name);
    input->set_abstract(std::move(type));
    return input;
  }

  mindir::Model RoundTrip(const AnfNodePtr &output) {
    graph_->set_output(output);
    warnings_ = mindir::Save(graph_, compiler::CheckGraph(graph_), path_);
    return mindir::Model::Load(path_);
  }

  FuncGraphPtr graph_ = std::make_shared<FuncGraph>("net");
  std::filesystem::path path_ =
    testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name() + ".mindir";
  std::vector<compiler::Diagnostic> warnings_;
};

TEST_F(MindirSave, KeepsEveryKindOfAttributeOfAnUnknownOp) {
  const auto op = std::make_shared<Primitive>("Mystery");
  op->SetAttrs({{"narrow", MakeValue(-3)},
                {"wide", MakeValue(0.1)},
                {"none", kNone},
                {"type", std::make_shared<TensorType>(kInt8)},
                {"list", std::make_shared<ValueList>(ValuePtrList{MakeValue("a"), MakeValue(std::vector{true})})},
                {"table", std::make_shared<ValueDictionary>(ValueDictionary::Entries{{"z", kInt64}, {"a", kUMonad}})}});
  op->set_instance_name("first");
  const CNodePtr node = graph_->NewCNode(op, {Input("x", std::make_shared<AbstractTensor>(kFloat32, ShapeVector{2}))});
  node->set_debug_info(std::make_shared<SourceLocation>(SourceLocation{"net.cc", 7}));

  const mindir::Model model = RoundTrip(node);
  ASSERT_EQ(warnings_.size(), 1);
  EXPECT_TRUE(warnings_[0].message.starts_with("Mystery 'net.cc:7': ")) << warnings_[0].message;
  const PrimitivePtr read = GetCNodePrimitive(model.graph()->output());
  EXPECT_EQ(read->instance_name(), "first");
  ASSERT_EQ(read->attrs().size(), op->attrs().size());
  for (const auto &[key, value] : op->attrs()) EXPECT_EQ(read->GetAttr(key)->ToString(), value->ToString());
  EXPECT_TRUE(read->GetAttr("narrow")->isa<Int32Imm>() && read->GetAttr("list")->isa<ValueList>());
}

TEST_F(MindirSave, KeepsTheRangeOfASymbolAndATupleOfInputs) {
  const symbolic::ContextPtr context = symbolic::Context::Create();
  const Dim size = context->Symbol("n", {2, 9});
  const AbstractBasePtr type = std::make_shared<abstract::AbstractTuple>(
    AbstractBasePtrList{std::make_shared<AbstractTensor>(kNumberTypeFloat32, abstract::Shape{size}),
                        std::make_shared<abstract::AbstractScalar>(kInt64)});
  const mindir::Model model = RoundTrip(Input("pair", type));
  EXPECT_EQ(model.report().inputs[0].type->ToString(), type->ToString());
  EXPECT_EQ(model.report().context->FindSymbol("n").value_or(0).range(), (symbolic::Interval{2, 9}));
  EXPECT_THROW(mindir::Model::Load(path_, {.dims = {{"n", 10}}}), UsageError);
}

TEST_F(MindirSave, KeepsWeightsOfOneNameAndOfADTypeThatMindirLacks) {
  AnfNodePtrList weights;
  for (const int fill : {0x21, 0x43}) {
    const auto tensor = std::make_shared<tensor::Tensor>(kNumberTypeUInt4, ShapeVector{3, 1001});
    std::memset(tensor->data_c(), fill, tensor->Size());
    const ParameterPtr weight = graph_->AddWeightParameter("w");
    weight->set_default_param(tensor);
    weights.push_back(weight);
  }
  const mindir::Model model = RoundTrip(graph_->NewCNode(prim::kPrimMakeTuple, weights));
  ASSERT_EQ(model.graph()->parameters().size(), 2);
  for (size_t i = 0; i < 2; ++i) {
    const auto written = weights[i]->as<Parameter>()->default_param()->cast<tensor::TensorPtr>();
    const auto read = model.graph()->parameters()[i]->as<Parameter>()->default_param()->cast<tensor::TensorPtr>();
    ASSERT_EQ(read->ToString(), written->ToString());
    EXPECT_EQ(std::memcmp(read->data_c(), written->data_c(), written->Size()), 0);
  }
}

}  // namespace
}  // namespace mindspore
