// The walk over a graph, with its tuples, control flow and side effects. The rules do the other ops.

#include "formats/mindir/lowering/lower.h"

#include <absl/container/flat_hash_set.h>

#include "compiler/check.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/sequences.h"
#include "formats/mindir/lowering/builder.h"
#include "utils/text.h"

namespace mindspore::mindir {
namespace lowering {
namespace {

bool Assigns(const CNode &node) {
  return node.IsApply(prim::kPrimAssign) || std::ranges::any_of(node.inputs(), [](const AnfNodePtr &input) {
           const auto graph = GetValueNode<FuncGraphPtr>(input);
           return graph != nullptr &&
                  std::ranges::any_of(graph->order_list(), [](const CNodePtr &inner) { return Assigns(*inner); });
         });
}

AbstractBasePtrList InputTypes(const FuncGraph &graph) {
  AbstractBasePtrList types;
  for (const AnfNodePtr &input : graph.get_inputs()) types.push_back(input->abstract());
  return types;
}

class GraphLowerer {
 public:
  Program Run(const FuncGraph &graph, const compiler::Report &report) && {
    Builder::Shared shared{.context = report.context};
    for (const compiler::Requirement &requirement : report.requirements) shared.facts.Assume(requirement.condition);
    Builder builder(std::make_shared<FuncGraph>(), shared);
    builder.graph()->set_output(Body(builder, graph, builder.AddInputs(InputTypes(graph))).node());
    return {builder.graph(), std::move(shared.functions), std::move(warnings_)};
  }

 private:
  Val Body(Builder &builder, const FuncGraph &graph, const Vals &arguments) {
    absl::flat_hash_map<const AnfNode *, Val> lowered;
    for (size_t i = 0; const AnfNodePtr &input : graph.get_inputs()) {
      const Val known = KnownValue(input->abstract());
      lowered[input.get()] = known ? known : arguments[i];
      ++i;
    }
    AnfNodePtrList roots = {graph.output()};
    std::ranges::copy_if(graph.order_list(), std::back_inserter(roots),
                         [](const CNodePtr &node) { return Assigns(*node); });
    for (const AnfNodePtr &node : TopoSort(roots)) {
      if (const auto *application = node->as<CNode>()) {
        Vals operands;
        for (size_t i = 1; i < application->size(); ++i) operands.push_back(lowered.at(application->input(i).get()));
        lowered[node.get()] = LowerOrWarn(builder, *application, operands);
      } else if (!lowered.contains(node.get())) {
        lowered[node.get()] = Leaf(node);
      }
    }
    // MindSpore runs only what the output depends on.
    Val result = lowered.at(graph.output().get());
    const AnfNodePtrList reached = TopoSort(result.node());
    const absl::flat_hash_set<AnfNodePtr> kept(reached.begin(), reached.end());
    for (const AnfNodePtr &effect : std::span(roots).subspan(1)) {
      const Val &node = lowered.at(effect.get());
      if (!kept.contains(node.node())) result = builder.Emit("Depend", {result, node}, result.type());
    }
    return result;
  }

  static Val Leaf(const AnfNodePtr &node) {
    if (node->is_value_node()) return node->abstract() != nullptr ? node : Constant(GetValueNode(node));
    const Val known = KnownValue(node->abstract());
    return known ? known : node;
  }

  Val LowerOrWarn(Builder &builder, const CNode &node, const Vals &operands) {
    builder.set_origin(node);
    const Primitive &primitive = *node.primitive();
    try {
      return LowerNode(builder, node, operands);
    } catch (const FileError &) {
      throw;
    } catch (const Error &error) {
      const std::string message =
        fmt::format("{}: {}\nso primir runs this file, but MindSpore does not",
                    compiler::NodeTitle(primitive.written_name(), node.Where()), error.what());
      if (warned_.insert(message).second) {
        warnings_.push_back({compiler::Diagnostic::Kind::kWarning, message, node.Where()});
      }
    }
    Vals tensors = operands;
    std::erase_if(tensors, [](const Val &operand) { return !operand.type()->isa<abstract::AbstractTensor>(); });
    // The prefix keeps MindSpore from taking it for an op of its own that has the same name.
    return builder.Emit("primir." + primitive.name(), tensors, node.abstract());
  }

  Val LowerNode(Builder &builder, const CNode &node, const Vals &operands) {
    const AbstractBasePtr &type = node.abstract();
    if (node.IsApply(prim::kPrimMakeTuple) || node.IsApply(prim::kPrimMakeList)) return builder.MakeTuple(operands);
    if (node.IsApply(prim::kPrimTupleGetItem)) {
      if (Val known = KnownValue(type)) return known;
      const std::optional<Ints> index = operands[1].ints();
      return builder.Item(operands[0], index ? index->at(0) : GetValue<int64_t>(GetValueNode(operands[1].node())));
    }
    if (node.IsApply(prim::kPrimIf) || node.IsApply(prim::kPrimWhile)) {
      if (Assigns(node)) throw Unsupported("MindSpore would not keep the order of the assignments inside it");
      return node.IsApply(prim::kPrimIf) ? LowerIf(builder, node, operands) : LowerWhile(builder, node, operands);
    }
    // MindSpore's graph does not check requirements.
    if (node.IsApply(prim::kPrimRequire)) return Number(1, kNumberTypeBool);
    if (node.IsApply(prim::kPrimLoad) || node.IsApply(prim::kPrimAssign) || node.IsApply(prim::kPrimUpdateState) ||
        node.IsApply(prim::kPrimDepend)) {
      return LowerEffect(builder, node, operands);
    }
    return builder.Lower(*node.primitive(), operands, type);
  }

  static Val LowerEffect(Builder &builder, const CNode &node, Vals operands) {
    const AbstractBasePtr &type = node.abstract();
    const auto state_at = [&](size_t i) {
      return i < operands.size() && !IsValueNode<None>(operands[i].node()) ? operands[i] : Constant(kUMonad);
    };
    if (node.IsApply(prim::kPrimLoad)) {
      // MindSpore's Load gives the weight itself, which a later Assign would change under its readers.
      return builder.Emit("TensorMove", {builder.Emit("Load", {operands[0], state_at(1)}, type)}, type);
    }
    if (node.IsApply(prim::kPrimAssign)) {
      return builder.Emit("Assign", {operands[0], operands[1], state_at(2)}, type, {{"side_effect_mem", true}});
    }
    Val first = operands[0];
    operands.erase(operands.begin());
    std::erase_if(operands, [](const Val &effect) { return !effect.node()->is_cnode(); });
    if (operands.empty()) return first;
    if (node.IsApply(prim::kPrimDepend)) {
      return builder.Emit("Depend", {first, operands[0]}, type, {{"side_effect_propagate", 1}});
    }
    return builder.Emit("UpdateState", {first, operands.size() == 1 ? operands[0] : builder.MakeTuple(operands)}, type);
  }

  Val LowerIf(Builder &builder, const CNode &node, const Vals &operands) {
    const auto branch = [&](size_t i, std::string_view role) {
      const FuncGraph &graph = *GetValueNode<FuncGraphPtr>(operands[i].node());
      return builder.Function(role, InputTypes(graph),
                              [&](Builder &inner, const Vals &inputs) { return Body(inner, graph, inputs); });
    };
    const Val yes = branch(1, "then");
    const Val no = branch(2, "else");
    return builder.Choose(operands[0], yes, no, {operands.begin() + 3, operands.end()}, node.abstract());
  }

  Val LowerWhile(Builder &builder, const CNode &node, const Vals &operands) {
    const FuncGraph &graph = *GetValueNode<FuncGraphPtr>(operands[1].node());
    const Vals arguments(operands.begin() + 2, operands.end());
    const AbstractBasePtrList types = InputTypes(graph);
    for (size_t i = 0; i < GetValue<size_t>(node.primitive()->GetAttr("state_count")); ++i) {
      if (types[i]->BuildShape()->ToString() != node.input(i + 3)->Shape()->ToString()) {
        throw Unsupported("a shape changes from trip to trip, and MindSpore would keep that of the first");
      }
    }
    return builder.Loop(operands[0], arguments, types, node.abstract(),
                        [&](Builder &inner, const Vals &inputs) { return Body(inner, graph, inputs); });
  }

  std::vector<compiler::Diagnostic> warnings_;
  absl::flat_hash_set<std::string> warned_;
};

}  // namespace
}  // namespace lowering

Program LowerToMindSpore(const FuncGraphPtr &graph) {
  const FuncGraphPtr copy = compiler::InlineCalls(graph);
  // As when primir runs the graph, a weight that may be overridden or assigned to has just the type of its value.
  const bool assigns =
    std::ranges::any_of(copy->order_list(), [](const CNodePtr &node) { return lowering::Assigns(*node); });
  for (const AnfNodePtr &parameter : copy->parameters()) {
    const AbstractBasePtr &type = parameter->abstract();
    if (type == nullptr) continue;
    if (parameter->as<Parameter>()->has_default()) {
      if (assigns || type->BuildValue() == kValueAny) parameter->set_abstract(nullptr);
    } else if (const auto *example = type->as<abstract::AbstractTensor>()) {
      parameter->set_abstract(std::make_shared<abstract::AbstractTensor>(example->dtype(), *example->shape()));
    }
  }
  const compiler::Report report = compiler::CheckGraph(copy, symbolic::Context::Create());
  report.ThrowIfFaulty();
  if (const AnfNodePtr holder = compiler::FindLiveContainer(*copy)) {
    throw ValueError(fmt::format("{}: cannot be written as MindIR, which has no {}",
                                 compiler::NodeTitle("value", holder->Where()), *holder->abstract()));
  }
  const FuncGraphPtr decided = compiler::InlineDecidedBranches(copy);
  return lowering::GraphLowerer().Run(*decided, report);
}

}  // namespace mindspore::mindir
