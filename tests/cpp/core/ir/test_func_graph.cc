#include "common/helpers.h"
#include "ir/dump.h"

namespace mindspore {
namespace {

using testing::ElementsAre;

class FuncGraphTest : public SymbolicTest {
 protected:
  void SetUp() override { x->set_name("x"); }

  FuncGraphPtr graph = std::make_shared<FuncGraph>("net");
  ParameterPtr x = graph->add_parameter();
  PrimitivePtr add = std::make_shared<Primitive>("Add");
};

size_t Position(const AnfNodePtrList &order, const AnfNodePtr &node) {
  return std::ranges::find(order, node) - order.begin();
}

TEST_F(FuncGraphTest, WeightsFollowTheInputs) {
  const ParameterPtr weight = graph->AddWeightParameter("w");
  const ParameterPtr y = graph->add_parameter();
  EXPECT_THAT(graph->parameters(), ElementsAre(x, y, weight));
  EXPECT_THAT(graph->get_inputs(), ElementsAre(x, y));

  weight->set_default_param(MakeValue(1));
  graph->set_parameters({y, weight});
  EXPECT_THAT(graph->get_inputs(), ElementsAre(y));
  EXPECT_THROW(graph->set_parameters({NewValueNode(1)}), ValueError);
}

TEST_F(FuncGraphTest, TheCalleeIsInputZeroAndTheRootIsAReturn) {
  const CNodePtr sum = graph->NewCNode(add, {x, NewValueNode(1)});
  EXPECT_EQ(graph->output(), nullptr);
  graph->set_output(sum);
  EXPECT_EQ(graph->output(), sum);
  EXPECT_TRUE(IsPrimitiveCNode(graph->get_return(), prim::kPrimReturn));
  EXPECT_EQ(sum->size(), 3);
  EXPECT_EQ(sum->input(1), x);
  EXPECT_EQ(sum->func_graph(), graph);
  EXPECT_EQ(GetCNodePrimitive(sum), add);
  EXPECT_TRUE(sum->IsApply(add->Clone()));
  EXPECT_TRUE(IsValueNode<Int32Imm>(sum->input(2)));
  EXPECT_FALSE(IsPrimitiveCNode(x));
  EXPECT_EQ(sum->DebugString(), "Add(x, 1)");
}

TEST_F(FuncGraphTest, MalformedApplicationsAreRefused) {
  EXPECT_THROW(graph->NewCNode({}), ValueError);
  EXPECT_THROW(graph->NewCNode(add, {nullptr}), Error);
  EXPECT_THROW(graph->set_output(nullptr), Error);
  EXPECT_THAT(graph->order_list(), testing::IsEmpty());
}

TEST_F(FuncGraphTest, ANodeIsLocatedByItsLineOrElseItsName) {
  const CNodePtr sum = graph->NewCNode(add, {x, x});
  sum->set_fullname_with_scope("net/block/add");
  EXPECT_EQ(sum->scope(), "net/block");
  EXPECT_EQ(sum->Where(), "net/block/add");
  sum->set_debug_info(std::make_shared<SourceLocation>(SourceLocation{"net.py", 12}));
  EXPECT_EQ(sum->Where(), "net.py:12");
}

TEST_F(FuncGraphTest, SortingPutsEachNodeOnceAfterItsInputs) {
  const CNodePtr top = graph->NewCNode(add, {x, x});
  const CNodePtr shared = graph->NewCNode(add, {x, x});
  top->set_inputs({top->input(0), shared, shared});
  EXPECT_THAT(TopoSort(top), testing::UnorderedElementsAre(x, shared->input(0), shared, top->input(0), top));
  EXPECT_LT(Position(TopoSort(top), x), Position(TopoSort(top), shared));
  EXPECT_EQ(TopoSort(top).back(), top);

  shared->set_input(1, top);
  EXPECT_FAILS(TopoSort(top), ValueError, "depends on its own result");
  shared->set_input(1, x);
}

TEST_F(FuncGraphTest, SideEffectsKeepTheirOrderEvenIfUnused) {
  const ParameterPtr weight = graph->AddWeightParameter("w");
  const CNodePtr before = graph->NewEffect(prim::kPrimLoad, {weight});
  const CNodePtr assign = graph->NewEffect(prim::kPrimAssign, {weight, x});
  const CNodePtr after = graph->NewEffect(prim::kPrimLoad, {weight});
  const CNodePtr unused = graph->NewEffect(prim::kPrimAssign, {weight, x});
  graph->set_output(graph->NewCNode(add, {after, before}));

  AnfNodePtrList effects = TopoSort(graph->get_return());
  std::erase_if(effects, [](const AnfNodePtr &node) {
    return !IsPrimitiveCNode(node, prim::kPrimLoad) && !IsPrimitiveCNode(node, prim::kPrimAssign);
  });
  EXPECT_THAT(effects, ElementsAre(before, assign, after, unused));
}

TEST_F(FuncGraphTest, TheTextHasALineForEachApplicationAndListsSubGraphsOnce) {
  const auto inner = std::make_shared<FuncGraph>("inner");
  const ParameterPtr argument = inner->add_parameter();
  argument->set_name("x");
  inner->set_output(argument);
  x->set_abstract(Spec("f32[n,3]"));
  add->AddAttr("mode", MakeValue("fast"));
  const CNodePtr sum = graph->NewCNode(add, {x, graph->AddWeightParameter("w")});
  sum->set_debug_info(std::make_shared<SourceLocation>(SourceLocation{"net.py", 12}));
  graph->set_output(graph->NewCNode({NewValueNode(inner), graph->NewCNode({NewValueNode(inner), sum})}));

  EXPECT_EQ(DumpIR(graph), R"(graph @net(%x: float32[n, 3]) {
  weight %w
  %0 = Add(%x, %w, mode='fast')  # net.py:12
  %1 = @inner(%0)
  %2 = @inner(%1)
  return %2
}

graph @inner(%x.3) {
  return %x.3
}
)");
}

TEST_F(FuncGraphTest, ALongChainIsWalkedAndFreedWithoutRecursion) {
  constexpr size_t kLength = 300000;
  const AnfNodePtr callee = NewValueNode(add);
  AnfNodePtr last = x;
  for (size_t i = 0; i < kLength; ++i) last = graph->NewCNode({callee, last, last});
  graph->set_output(last);
  EXPECT_EQ(TopoSort(last).size(), kLength + 2);

  // The last node alone then owns the chain.
  const std::weak_ptr<CNode> first = graph->order_list().front();
  graph.reset();
  EXPECT_EQ(last->func_graph(), nullptr);
  EXPECT_FALSE(first.expired());
  last.reset();
  EXPECT_TRUE(first.expired());
}

}  // namespace
}  // namespace mindspore
