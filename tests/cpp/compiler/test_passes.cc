#include "common/graphs.h"
#include "compiler/check.h"
#include "compiler/formula_constant.h"
#include "compiler/lower.h"
#include "compiler/passes/passes.h"
#include "kernels/eager.h"

namespace mindspore::compiler {
namespace {

using kernels::Array;
using kernels::Counting;
using kernels::ElementsNear;
using kernels::Floats;
using kernels::MatchesArray;
using testing::ElementsAre;
using testing::IsEmpty;
using Values = std::vector<kernels::Operand>;

Values ValuesOf(const ValuePtr &value, const symbolic::Bindings &sizes) {
  const auto *formula = value->as<FormulaConstant>();
  if (formula == nullptr) return {value};
  Array array = ArrayFor(*formula->type());
  kernels::HeapMemoryManager().allocate_memory(array);
  Materialize(*formula->type()->contents(), [&](Dim dim) { return dim.Evaluate(sizes).value(); }, array);
  return {array};
}

/// Evaluates a graph's nodes one by one, with no pass and no runtime involved. A tuple is a flat list of values.
Values Interpret(const FuncGraph &graph, const Values &arguments, const symbolic::Bindings &sizes) {
  std::map<AnfNodePtr, Values> known;
  for (size_t i = 0; i < arguments.size(); ++i) known[graph.get_inputs()[i]] = {arguments[i]};
  const auto values_of = [&](const AnfNodePtr &node) {
    if (known.contains(node)) return known[node];
    return ValuesOf(node->is_value_node() ? GetValueNode(node) : node->as<Parameter>()->default_param(), sizes);
  };
  for (const CNodePtr &node : graph.order_list()) {
    Values operands;
    for (size_t i = 1; i < node->size(); ++i)
      std::ranges::copy(values_of(node->input(i)), std::back_inserter(operands));
    Values &result = known[node];
    if (node->primitive() == nullptr) {
      result = Interpret(*GetValueNode<FuncGraphPtr>(node->input(0)), operands, sizes);
    } else if (node->IsApply(prim::kPrimIf)) {
      const AnfNodePtr &branch = node->input(operands[0].array->ToVector<bool>()[0] ? 2 : 3);
      result = Interpret(*GetValueNode<FuncGraphPtr>(branch), {operands.begin() + 3, operands.end()}, sizes);
    } else if (node->IsApply(prim::kPrimDepend) || node->IsApply(prim::kPrimUpdateState)) {
      result = values_of(node->input(1));
    } else if (node->IsApply(prim::kPrimMakeTuple)) {
      result = operands;
    } else {
      std::ranges::copy(Evaluate(*node->primitive(), operands), std::back_inserter(result));
    }
  }
  return values_of(graph.output());
}

/// The names of the graph's ops, in order.
std::vector<std::string> Ops(const FuncGraphPtr &graph) {
  std::vector<std::string> names;
  for (const CNodePtr &node : graph->order_list()) {
    if (!node->IsApply(prim::kPrimMakeTuple)) names.push_back(node->primitive() ? node->primitive()->name() : "call");
  }
  return names;
}

FuncGraphPtr Expand(const FuncGraphPtr &graph) { return ExpandComposites(graph, kernels::kPortable); }
FuncGraphPtr Fold(const FuncGraphPtr &graph) { return EliminateDeadCode(FoldShapes(graph)); }
FuncGraphPtr Optimize(const FuncGraphPtr &graph) { return Lower(graph, kernels::kPortable, true).graph; }

class PassTest : public SymbolicTest {
 protected:
  /// The results for `x` with `rows` rows, starting from a counter of 0, and then the counter.
  std::vector<Array> Results(const FuncGraphPtr &graph, int64_t rows) const {
    *static_cast<float *>(counter->data_c()) = 0;
    std::vector<Array> results;
    for (const kernels::Operand &result : Interpret(*graph, {Counting({rows, 2})}, {{"n", rows}})) {
      results.push_back(Duplicate(result.array.value()));
    }
    results.push_back(Duplicate(Array::FromTensor(counter)));
    return results;
  }

  /// Runs `pass` on the checked graph, and expects the same types and values, and an unchanged original.
  FuncGraphPtr After(FuncGraphPtr (*pass)(const FuncGraphPtr &)) const {
    CheckGraph(net.graph, context).ThrowIfFaulty();
    const std::vector<std::string> ops = Ops(net.graph);
    const std::string type = net.graph->output()->AbstractText();
    FuncGraphPtr graph = pass(net.graph);
    EXPECT_EQ(Ops(net.graph), ops);
    if (pass == InlineCalls || pass == Expand) CheckGraph(graph, context).ThrowIfFaulty();
    EXPECT_EQ(graph->output()->AbstractText(), type);
    for (const int64_t rows : {1, 2, 3}) {
      std::vector<testing::Matcher<const Array &>> same;
      for (const Array &result : Results(net.graph, rows)) same.push_back(MatchesArray(result));
      EXPECT_THAT(Results(graph, rows), testing::ElementsAreArray(same)) << rows << " rows";
    }
    return graph;
  }

  AnfNodePtr Shape(const AnfNodePtr &of) const { return net.Op("onnx.Shape", {of}); }
  AnfNodePtr HasMoreElementsThan(int64_t count) const {
    return net.Op("Greater", {net.Op("onnx.Size", {x}), Sizes({count})});
  }
  AnfNodePtr If(const AnfNodePtr &condition, const FuncGraphPtr &yes, const FuncGraphPtr &no) const {
    return net.Op("If", {condition, NewValueNode(yes), NewValueNode(no), x});
  }

  Net net;
  const AnfNodePtr x = net.Input("x", Spec("f32[n,2]"));
  const tensor::TensorPtr counter = Floats({}, {0}).ToTensor();
};

TEST_F(PassTest, InlinesNestedCallsOncePerUse) {
  const Net outer;
  outer.Return(outer.Op("Exp", {outer.Call(Applying("Neg"), {outer.Input()})}));
  net.ReturnAll({net.Call(outer.graph, {x}), net.Call(outer.graph, {Number(2)})});
  EXPECT_THAT(Ops(After(InlineCalls)), ElementsAre("Neg", "Exp", "Neg", "Exp"));
}

TEST_F(PassTest, RefusesRecursionAndWrongArgumentCounts) {
  EXPECT_FAILS(InlineCalls(net.Return(net.Call(Applying("Neg"), {x, x}))), ValueError, "takes 1 argument, but gets 2");
  const Net loop;
  const auto call = loop.Call(loop.graph, {loop.Input()})->cast<CNodePtr>();
  EXPECT_FAILS(InlineCalls(loop.Return(call)), ValueError, "calls itself");
  call->set_input(0, Number(0));  // The graph owns itself until then.
}

TEST_F(PassTest, InlinesOnlyTheBranchesThatAreDecided) {
  const FuncGraphPtr neg = Applying("Neg");
  const FuncGraphPtr abs = Applying("Abs");
  net.ReturnAll({If(HasMoreElementsThan(-1), neg, abs), If(Constant(Array::Of<bool>({}, {false})), neg, abs),
                 If(HasMoreElementsThan(2), neg, abs)});
  EXPECT_THAT(Ops(After(InlineDecidedBranches)),
              ElementsAre("onnx.Size", "Greater", "Neg", "Abs", "onnx.Size", "Greater", "If"));
}

TEST_F(PassTest, ExpandsCompositesButNotOnHalves) {
  const AnfNodePtr halves = Constant(Converted(Counting({2, 2}), kNumberTypeFloat16));
  net.ReturnAll({net.Op("BiasAdd", {x, Constant(Floats({2}, {10, 20}))}), net.Op("MatMul", {halves, halves})});
  const FuncGraphPtr expanded = After(Expand);
  EXPECT_THAT(Ops(expanded), ElementsAre("onnx.Unsqueeze", "Add", "MatMul"));
  EXPECT_EQ(expanded->order_list()[1]->primitive()->written_name(), "BiasAdd");
  EXPECT_THAT(Results(expanded, 1)[0], ElementsNear({10, 21}));
}

TEST_F(PassTest, KeepsACompositeThatTheDeviceHasAKernelFor) {
  const auto run = [](const kernels::Call &call) { Fill(call.Out(), 0); };
  kernels::RegisterKernel({"BiasAdd", "abacus", {kNumberTypeFloat32}, kernels::DenseKernel(run)});
  CheckGraph(net.Return(net.Op("BiasAdd", {x, Constant(Counting({2}))}))).ThrowIfFaulty();
  EXPECT_THAT(Ops(ExpandComposites(net.graph, "abacus")), ElementsAre("BiasAdd"));
}

TEST_F(PassTest, DropsOpsThatChangeNothing) {
  net.ReturnAll({net.Op("Identity", {x}), net.Op("Cast", {x, NewValueNode(kFloat32)}), net.Op("Concat", {x}),
                 net.Op("Reshape", {x, Sizes({-1, 2})}), net.Op("Tile", {x, Sizes({1, 1})})});
  EXPECT_THAT(Ops(After(DropNoOps)), IsEmpty());
}

TEST_F(PassTest, KeepsOpsThatOnlyLookIdle) {
  const AnfNodePtr square = Constant(Counting({2, 2}));
  net.ReturnAll({net.Op("Cast", {x, NewValueNode(kFloat64)}), net.Op("Concat", {x, x}),
                 net.Op("Reshape", {x, Sizes({2, -1})}), net.Op("Transpose", {square}), net.Op("Neg", {x})});
  EXPECT_THAT(Ops(After(DropNoOps)), ElementsAre("Cast", "Concat", "Reshape", "Transpose", "Neg"));
}

TEST_F(PassTest, FoldsShapeArithmeticIntoFormulas) {
  const AnfNodePtr doubled = net.Op("Mul", {Shape(net.Op("Exp", {x})), Sizes({2, 3})});
  net.ReturnAll({doubled, net.Op("onnx.Shape", {x}, {{"start", MakeValue(1)}})});
  const FuncGraphPtr folded = After(Fold);
  EXPECT_THAT(Ops(folded), IsEmpty());
  EXPECT_THAT(Results(folded, 5), ElementsAre(ElementsNear({10, 6}), ElementsNear({2}), ElementsNear({0})));
}

TEST_F(PassTest, KeepsAShapeThatDependsOnData) {
  net.Return(Shape(net.Op("onnx.NonZero", {x})));
  EXPECT_THAT(Ops(After(Fold)), ElementsAre("onnx.NonZero", "onnx.Shape"));
}

TEST_F(PassTest, FoldsConstantsButNotWeights) {
  const AnfNodePtr constant = net.Op("Sqrt", {net.Op("Exp", {Number(0.5)})});
  net.ReturnAll({net.Op("Add", {x, constant}), net.Op("Neg", {net.Weight(counter)})});
  EXPECT_THAT(Ops(After(FoldConstants)), ElementsAre("Add", "Neg"));
}

TEST_F(PassTest, LeavesAFaultyOrHugeConstantForTheRun) {
  const Array zeros = Converted(Floats({}, {0}).BroadcastTo(kernels::Extents{5000}), kNumberTypeInt32);
  net.ReturnAll(
    {net.Op("onnx.Div", {Constant(zeros), Constant(zeros)}), net.Op("Tile", {Constant(zeros), Sizes({5000})})});
  CheckGraph(net.graph).ThrowIfFaulty();
  EXPECT_THAT(Ops(FoldConstants(net.graph)), ElementsAre("onnx.Div", "Tile"));
}

TEST_F(PassTest, MergesEqualChainsWithEqualConstants) {
  const auto chain = [&] { return net.Op("Softmax", {net.Op("Add", {x, Number(1)})}, {{"axis", kernels::Ints({0})}}); };
  net.ReturnAll({chain(), chain()});
  EXPECT_THAT(Ops(After(EliminateCommonSubexpressions)), ElementsAre("Add", "Softmax"));
}

TEST_F(PassTest, KeepsApartWhatDiffersInAnyDetail) {
  const auto elu = [&](float alpha) { return net.Op("Elu", {x}, {{"alpha", MakeValue(alpha)}}); };
  const auto neg = [&](const Array &constant) { return net.Op("Neg", {Constant(constant)}); };
  const Array zero = Floats({}, {0});
  net.ReturnAll({net.Op("Sub", {x, Number(1)}), net.Op("Sub", {Number(1), x}), elu(1), elu(1.0000001F), neg(zero),
                 neg(Floats({}, {-0.0F})), neg(Floats({1}, {0})), neg(Converted(zero, kNumberTypeInt32)),
                 net.Op("Neg", {net.Weight(counter)}), net.Op("Neg", {net.Weight(zero.ToTensor())})});
  EXPECT_EQ(Ops(After(EliminateCommonSubexpressions)).size(), 10);
}

TEST_F(PassTest, RemovesUnusedNodesAndWeights) {
  net.Op("Add", {net.Op("Exp", {x}), net.Weight(counter)});
  net.Return(net.Op("Depend", {net.Op("Neg", {x}), net.Op("Abs", {x})}));
  const FuncGraphPtr cleaned = After(EliminateDeadCode);
  EXPECT_THAT(Ops(cleaned), ElementsAre("Neg", "Abs", "Depend"));
  EXPECT_EQ(cleaned->parameters().size(), 1);
}

TEST_F(PassTest, LoweringKeepsTheConditionsOfRemovedNodes) {
  net.Return(Shape(net.Op("Reshape", {x, Sizes({-1, 4})})));
  const LoweredGraph lowered = Lower(net.graph, kernels::kPortable, true);
  EXPECT_THAT(Ops(lowered.graph), IsEmpty());
  const auto accepts = [&](int64_t rows) {
    const auto holds = [&](const Requirement &needed) { return needed.condition.Evaluate({{"n", rows}}).value(); };
    return std::ranges::all_of(lowered.conditions, holds);
  };
  EXPECT_TRUE(accepts(2));
  EXPECT_FALSE(accepts(3));
}

const auto kEveryPass = {InlineCalls, InlineDecidedBranches,         Expand,           DropNoOps, Fold, FoldConstants,
                         Optimize,    EliminateCommonSubexpressions, EliminateDeadCode};

TEST_F(PassTest, EveryPassKeepsTheOrderOfLoadsAndAssigns) {
  const AnfNodePtr weight = net.Weight(counter);
  AnfNodePtrList loads = {net.Load(weight)};
  for (const float value : {5, 7, 5}) {
    net.Assign(weight, Number(value));
    loads.push_back(net.Load(weight));
  }
  net.Assign(weight, Number(9));
  net.ReturnAll(loads);
  for (const auto pass : kEveryPass) {
    EXPECT_THAT(Results(After(pass), 1), ElementsAre(ElementsNear({0}), ElementsNear({5}), ElementsNear({7}),
                                                     ElementsNear({5}), ElementsNear({9})));
  }
}

TEST_F(PassTest, EveryPassKeepsTheEffectsOfCallsAndBranchesWhoseValuesAreNotNeeded) {
  const FuncGraphPtr increment = Incrementing(counter);
  const AnfNodePtr condition = HasMoreElementsThan(2);
  const AnfNodePtr branch = NewValueNode(increment);
  const AnfNodePtr other = NewValueNode(Applying("Identity"));
  const auto maybe = [&](const AnfNodePtr &argument) { return net.Op("If", {condition, branch, other, argument}); };
  net.Call(increment, {x});
  net.ReturnAll({Shape(net.Call(increment, {x})), Shape(maybe(x)), Shape(maybe(x)), maybe(Sizes({1}))});
  for (const auto pass : kEveryPass) EXPECT_THAT(Results(After(pass), 2).back(), ElementsNear({5}));
}

}  // namespace
}  // namespace mindspore::compiler
