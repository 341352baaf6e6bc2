#include "common/helpers.h"
#include "compiler/check.h"

namespace mindspore::compiler {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using Kind = Diagnostic::Kind;

auto Says(Kind kind, const std::string &where, const std::string &text) {
  return AllOf(Field(&Diagnostic::kind, kind), Field(&Diagnostic::where, where),
               Field(&Diagnostic::message, HasSubstr(text)));
}

std::vector<std::string> Texts(const std::vector<Requirement> &requirements) {
  std::vector<std::string> texts;
  texts.reserve(requirements.size());
  for (const auto &[condition, op, where] : requirements) texts.push_back(condition.ToString() + " @" + where);
  return texts;
}

CNodePtr Apply(const FuncGraphPtr &graph, const std::string &op, const AnfNodePtrList &operands,
               const std::string &name = "") {
  CNodePtr node = graph->NewCNode(std::make_shared<Primitive>(op), operands);
  node->set_fullname_with_scope(name);
  return node;
}

AnfNodePtr Zeros(TypeId dtype, const ShapeVector &shape) {
  return NewValueNode(std::make_shared<tensor::Tensor>(dtype, shape));
}

/// A graph of one argument `x` that gives `op(x, operand)`, or `op(x, x)` without an operand.
AnfNodePtr Lambda(const std::string &op, const AnfNodePtr &operand = nullptr) {
  const auto graph = std::make_shared<FuncGraph>("lambda");
  const AnfNodePtr x = graph->add_parameter();
  graph->set_output(Apply(graph, op, {x, operand != nullptr ? operand : x}, "inner"));
  return NewValueNode(graph);
}

class CheckTest : public SymbolicTest {
 protected:
  AnfNodePtr Input(std::string_view spec) const {
    ParameterPtr input = graph->add_parameter();
    input->set_name("x" + std::to_string(graph->get_inputs().size() - 1));
    input->set_abstract(Spec(spec));
    return input;
  }

  CNodePtr Node(const std::string &op, const AnfNodePtrList &operands, const std::string &name = "") const {
    return Apply(graph, op, operands, name);
  }

  /// Whether the vector `x` has any elements.
  AnfNodePtr IsFilled(const AnfNodePtr &x) const {
    return Node("Greater", {Node("onnx.Shape", {x}), Zeros(kNumberTypeInt64, {})});
  }

  Report Check(const AnfNodePtr &output) const {
    graph->set_output(output);
    return CheckGraph(graph);
  }

  FuncGraphPtr graph = std::make_shared<FuncGraph>("net");
};

TEST_F(CheckTest, GivesEveryNodeItsType) {
  const ParameterPtr weight = graph->AddWeightParameter("w");
  weight->set_default_param(std::make_shared<tensor::Tensor>(kNumberTypeFloat32, ShapeVector{3, 4}));
  const CNodePtr product = Node("MatMul", {Input("f32[n,3]"), weight});
  const Report report = Check(Node("MakeTuple", {Node("Relu", {product}), Node("onnx.NonZero", {product})}));
  EXPECT_NO_THROW(report.ThrowIfFaulty());
  EXPECT_EQ(product->AbstractText(), "float32[n, 4]");
  EXPECT_THAT(report.inputs, ElementsAre(Field(&NamedType::name, "x0")));
  ASSERT_EQ(report.outputs.size(), 2);
  EXPECT_EQ(report.outputs[0].type->ToString(), "float32[n, 4]");
  EXPECT_EQ(report.coverage.nodes, 4);
  EXPECT_EQ(report.coverage.exact_values, 2);
  EXPECT_EQ(report.coverage.inexact_values, 1);
  EXPECT_THAT(report.requirements, IsEmpty());
}

TEST_F(CheckTest, ReportsEachIndependentFaultOnce) {
  const AnfNodePtr x = Input("f32[n,3]");
  const CNodePtr shapes = Node("MatMul", {x, Input("f32[4,5]")}, "fc");
  const CNodePtr dtypes = Node("Add", {x, Input("i64[3]")});
  dtypes->set_debug_info(std::make_shared<SourceLocation>(SourceLocation{"net.py", 9}));
  const CNodePtr both = Node("MatMul", {Node("TupleGetItem", {shapes, NewValueNode(0)}), Node("Relu", {dtypes})});
  const Report report = Check(both);
  EXPECT_THAT(report.diagnostics, ElementsAre(Says(Kind::kValueError, "fc", "a gives 3 and b gives 4"),
                                              Says(Kind::kTypeError, "net.py:9", "float32 and int64")));
  EXPECT_THAT(report.diagnostics[0].message,
              AllOf(HasSubstr("MatMul 'fc'"), HasSubstr("a: float32[n, 3], b: float32[4, 5]")));
  EXPECT_FALSE(report.ok());
  EXPECT_FAILS(report.ThrowIfFaulty(), ValueError, "float32 and int64");
}

TEST_F(CheckTest, ARepeatedOpHasItsOwnFaultsSymbolsAndElements) {
  const auto repeated = [this](const std::string &op, const std::vector<AnfNodePtrList> &each) {
    const auto primitive = std::make_shared<Primitive>(op);
    std::vector<CNodePtr> nodes;
    nodes.reserve(each.size());
    for (const AnfNodePtrList &operands : each) nodes.push_back(graph->NewCNode(primitive, operands));
    return nodes;
  };
  const AnfNodePtr x = Input("f32[n]");
  const AnfNodePtr y = Input("f32[m]");
  const AnfNodePtrList clash = {Input("f32[2]"), Input("f32[3]")};
  const std::vector<CNodePtr> found = repeated("onnx.NonZero", {{x}, {x}, {x}});
  const std::vector<CNodePtr> shapes = repeated("onnx.Shape", {{x}, {x}, {x}, {y}});
  const std::vector<CNodePtr> negated = repeated("Neg", {{shapes[0]}, {shapes[1]}, {shapes[2]}, {shapes[3]}});
  repeated("Add", {clash, clash, clash});
  EXPECT_EQ(Check(x).diagnostics.size(), 3);
  EXPECT_NE(found[1]->AbstractText(), found[2]->AbstractText());
  EXPECT_EQ(negated[2]->AbstractText(), "int64[1]{-n}");
  EXPECT_EQ(negated[3]->AbstractText(), "int64[1]{-m}");
}

TEST_F(CheckTest, AnUnknownOpIsOneWarning) {
  const Report report = Check(Node("Relu", {Node("Mystery", {Node("Mystery", {Input("f32[n]")}, "first")})}));
  EXPECT_TRUE(report.ok());
  EXPECT_THAT(report.diagnostics, ElementsAre(Says(Kind::kWarning, "first", "the results of 2 nodes are unknown")));
  EXPECT_EQ(report.coverage.unknown_values, 3);
}

TEST_F(CheckTest, ARequirementNamesTheNodeThatNeedsMost) {
  const AnfNodePtr x = Input("f32[n]");
  Node("TopK", {x, NewValueNode(2)}, "two");
  const Report report = Check(Node("TopK", {x, NewValueNode(5)}, "five"));
  ASSERT_THAT(Texts(report.requirements), ElementsAre("n >= 5 @five"));
  EXPECT_EQ(report.requirements[0].op, "TopK");
  EXPECT_THAT(Texts(report.recorded), ElementsAre("n >= 2 @two", "n >= 5 @five"));
}

TEST_F(CheckTest, ADeclaredSizeMustNotBeNegative) {
  EXPECT_THAT(Texts(Check(Input("f32[n-2]")).requirements), ElementsAre("n >= 2 @"));
}

TEST_F(CheckTest, AClashNamesTheEarlierNode) {
  const AnfNodePtr x = Input("f32[1,k]");
  Node("MatMul", {x, Input("f32[3,1]")}, "first");
  EXPECT_THAT(Check(Node("MatMul", {x, Input("f32[4,1]")}, "second")).diagnostics,
              ElementsAre(Says(Kind::kValueError, "second", "given k == 3, which MatMul 'first' requires")));
}

TEST_F(CheckTest, LaterFactsSimplifyEarlierNodes) {
  const AnfNodePtr y = Input("f32[m]");
  const CNodePtr sum = Node("Add", {Input("f32[n]"), y});
  Node("TopK", {y, NewValueNode(2)});
  EXPECT_EQ(Check(sum).outputs[0].type->ToString(), "float32[m]");
  EXPECT_EQ(sum->AbstractText(), "float32[m]");
}

TEST_F(CheckTest, LaterFactsCanRuleOutAnEarlierNode) {
  const AnfNodePtr x = Input("f32[1,n]");
  const AnfNodePtr y = Input("f32[1,m]");
  const CNodePtr sum = Node("Add", {x, y}, "sum");
  Node("MatMul", {x, Input("f32[2,1]")});
  Node("MatMul", {y, Input("f32[3,1]")});
  EXPECT_THAT(Check(sum).diagnostics, ElementsAre(Says(Kind::kValueError, "sum", "later nodes rule out")));
}

TEST_F(CheckTest, AReportOutlivesItsGraph) {
  const AnfNodePtr x = Input("f32[n-1]");
  Report report = Check(Node("Concat", {x, x}));
  const std::weak_ptr<symbolic::Context> watched = context;
  x->set_abstract(nullptr);
  graph.reset();
  context.reset();
  EXPECT_EQ(report.requirements.at(0).condition.Evaluate({{"n", 0}}), false);

  AbstractBasePtr result = report.outputs[0].type;
  report = {};
  EXPECT_EQ((DimsOf(result)[0] + 2).ToString(), "2*n");
  result.reset();
  EXPECT_TRUE(watched.expired());
}

TEST_F(CheckTest, ConstantsFromAnotherContextShareTheFacts) {
  const AnfNodePtr constant = NewValueNode(kValueAny);
  constant->set_abstract(abstract::ParseTypeSpec("f32[n]", *symbolic::Context::Create()));
  Node("TopK", {Input("f32[m,n]"), NewValueNode(5)}, "five");
  EXPECT_THAT(Texts(Check(Node("TopK", {constant, NewValueNode(2)})).recorded), ElementsAre("n >= 5 @five"));
}

TEST_F(CheckTest, CheckingAgainStartsAfresh) {
  const AnfNodePtr x = Input("i8[2]");
  EXPECT_THROW(Check(Node("Exp", {x})).ThrowIfFaulty(), TypeError);
  x->set_abstract(Spec("f32[n]"));
  EXPECT_EQ(CheckGraph(graph).outputs[0].type->ToString(), "float32[n]");
  x->set_abstract(nullptr);
  EXPECT_FAILS(CheckGraph(graph), UsageError, "the input 'x0' has no type");
}

TEST_F(CheckTest, NodesMayComeInAnyOrderButNotInACycle) {
  const AnfNodePtr x = Input("f32[n]");
  const CNodePtr user = Node("Relu", {x});
  const CNodePtr doubled = Node("Concat", {x, x});
  user->set_input(1, doubled);
  EXPECT_EQ(Check(user).outputs[0].type->ToString(), "float32[2*n]");
  doubled->set_input(1, user);
  EXPECT_THAT(Check(user).diagnostics, ElementsAre(Says(Kind::kValueError, "net", "depends on its own result")));
  doubled->set_input(1, x);
}

TEST_F(CheckTest, AGraphWithoutOutputIsAFaultNotAnException) {
  EXPECT_THAT(CheckGraph(graph).diagnostics, ElementsAre(Says(Kind::kValueError, "net", "has no output")));
}

TEST_F(CheckTest, AConstantWithoutATypeIsAFaultNotAnException) {
  const AnfNodePtr constant = Zeros(kNumberTypeFloat32, ShapeVector(65, 1));
  constant->set_fullname_with_scope("deep");
  EXPECT_THAT(Check(Node("Add", {constant, constant})).diagnostics,
              ElementsAre(Says(Kind::kValueError, "deep", "a rank of 65")));
}

TEST_F(CheckTest, SideEffectsAreCheckedThoughUnused) {
  const ParameterPtr weight = graph->AddWeightParameter("w");
  weight->set_default_param(std::make_shared<tensor::Tensor>(kNumberTypeInt64, ShapeVector{2}));
  const CNodePtr loaded = graph->NewEffect(prim::kPrimLoad, {weight});
  graph->NewEffect(prim::kPrimAssign, {weight, Input("i64[n]")})->set_fullname_with_scope("update");
  const Report report = Check(loaded);
  EXPECT_EQ(report.outputs[0].type->ToString(), "int64[2]");
  EXPECT_THAT(Texts(report.requirements), ElementsAre("n == 2 @update"));
}

TEST_F(CheckTest, ACalledGraphAddsItsRequirements) {
  const AnfNodePtr twice = Lambda("Concat");
  const CNodePtr longer = graph->NewCNode({twice, graph->NewCNode({twice, Input("f32[n]")})});
  const Report report = Check(graph->NewCNode({Lambda("TopK", NewValueNode(5)), longer}));
  EXPECT_EQ(longer->AbstractText(), "float32[4*n]");
  EXPECT_THAT(Texts(report.requirements), ElementsAre("n >= 2 @inner"));
}

TEST_F(CheckTest, ACallNeedsItsArgumentsAndMustNotRecur) {
  const CNodePtr call = graph->NewCNode({Lambda("Concat")});
  EXPECT_THAT(Check(call).diagnostics, ElementsAre(Says(Kind::kValueError, "", "takes 1 argument, but gets 0")));
  call->set_input(0, NewValueNode(graph));
  EXPECT_THAT(Check(call).diagnostics, ElementsAre(Says(Kind::kValueError, "", "calls itself")));
  call->set_input(0, NewValueNode(0));
}

TEST_F(CheckTest, ADecidedIfChecksOnlyTheBranchThatRuns) {
  const AnfNodePtr x = Input("f32[n+1]");
  const Report report = Check(Node("If", {IsFilled(x), Lambda("Concat"), Lambda("MatMul"), x}));
  EXPECT_THAT(report.diagnostics, IsEmpty());
  EXPECT_EQ(report.outputs[0].type->ToString(), "float32[2*n + 2]");
}

TEST_F(CheckTest, AnIfOnDataJoinsItsBranchesAndRequiresNeither) {
  const AnfNodePtr wide = Lambda("MatMul", Zeros(kNumberTypeFloat32, {3, 8}));
  const AnfNodePtr narrow = Lambda("MatMul", Zeros(kNumberTypeFloat32, {4, 2}));
  const Report report = Check(Node("If", {Input("bool[]"), wide, narrow, Input("f32[n,k]")}));
  EXPECT_THAT(report.diagnostics, IsEmpty());
  EXPECT_THAT(report.requirements, IsEmpty());
  EXPECT_THAT(DimsOf(report.outputs[0].type),
              ElementsAre(Size("n"), testing::Property(&Dim::range, symbolic::Interval{2, 8})));
}

TEST_F(CheckTest, AnIfOnSizesStaysExact) {
  const AnfNodePtr padded = Lambda("Concat", Zeros(kNumberTypeFloat32, {5}));
  const Report report = Check(Node("If", {IsFilled(Input("f32[n]")), Lambda("Concat"), padded, Input("f32[m]")}));
  for (const int64_t n : {0, 1, 2}) {
    EXPECT_EQ(DimsOf(report.outputs[0].type)[0].Evaluate({{"n", n}, {"m", 3}}), n > 0 ? 6 : 8);
  }
}

TEST_F(CheckTest, AFaultyBranchThatSizesCanAvoidIsARequirement) {
  const AnfNodePtr x = Input("f32[n]");
  const Report report = Check(Node("If", {IsFilled(x), Lambda("Concat"), Lambda("MatMul"), x}, "if"));
  EXPECT_THAT(report.diagnostics, ElementsAre(Says(Kind::kWarning, "inner", "must have rank 2")));
  EXPECT_THAT(Texts(report.requirements), ElementsAre("n >= 1 @if"));
}

TEST_F(CheckTest, BranchesMustAgreeOnTheDType) {
  EXPECT_THAT(Check(Node("If", {Input("bool[]"), Lambda("Add"), Lambda("Less"), Input("f32[n]")}, "if")).diagnostics,
              ElementsAre(Says(Kind::kTypeError, "if", "the branches disagree")));
}

TEST_F(CheckTest, CheckingGoesOnAfterABranchWithoutOutput) {
  const AnfNodePtr empty = NewValueNode(std::make_shared<FuncGraph>("empty"));
  Node("If", {Input("bool[]"), empty, empty});
  const Report report = Check(Node("TopK", {Input("f32[n]"), NewValueNode(2)}, "after"));
  EXPECT_THAT(report.diagnostics, testing::Contains(Says(Kind::kValueError, "empty", "has no output")));
  EXPECT_THAT(Texts(report.requirements), ElementsAre("n >= 2 @after"));
}

TEST_F(CheckTest, ALongChainNeedsNoRecursion) {
  const AnfNodePtr relu = NewValueNode(std::make_shared<Primitive>("ReLU"));
  // Each node is made before its operand, so the checker has to sort them.
  const AnfNodePtr x = Input("f32[n]");
  const CNodePtr output = graph->NewCNode({relu, x});
  for (int i = 1; i < 300000; ++i) {
    const CNodePtr user = graph->order_list().back();
    user->set_input(1, graph->NewCNode({relu, x}));
  }
  const Report report = Check(output);
  EXPECT_EQ(report.outputs[0].type->ToString(), "float32[n]");
  EXPECT_EQ(report.coverage.exact_values, 300000);
}

}  // namespace
}  // namespace mindspore::compiler
