// The walk over a graph, with its tuples, control flow and side effects. The rules do the other ops.

#include "formats/mindir/lowering/lower.h"

#include <absl/container/flat_hash_set.h>

#include "compiler/check.h"
#include "compiler/passes/passes.h"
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

Val Function(const Builder &builder) {
  return AnfNodePtr(NewValueNode(ValuePtr(std::make_shared<FunctionName>(builder.graph()->name()))));
}

Val AddInput(const Builder &builder, const AbstractBasePtr &type) {
  const AnfNodePtr input = builder.graph()->add_parameter();
  input->set_abstract(type);
  return input;
}

Vals AddInputsLike(const Builder &builder, const FuncGraph &graph) {
  Vals inputs;
  for (const AnfNodePtr &input : graph.get_inputs()) {
    inputs.push_back(AddInput(builder, input->abstract()));
    inputs.back().node()->set_fullname_with_scope(input->fullname_with_scope());
  }
  return inputs;
}

class GraphLowerer {
 public:
  explicit GraphLowerer(const compiler::Report &report) : context_(report.context) {
    for (const compiler::Requirement &requirement : report.requirements) facts_.Assume(requirement.condition);
  }

  Program Run(const FuncGraph &graph) && {
    program_.main = std::make_shared<FuncGraph>();
    Builder builder(program_.main, facts_, context_);
    program_.main->set_output(Body(builder, graph, AddInputsLike(builder, graph)).node());
    return std::move(program_);
  }

 private:
  Builder NewFunction(std::string_view role) {
    const std::string name = fmt::format("{}_{}", role, program_.functions.size());
    return {program_.functions.emplace_back(std::make_shared<FuncGraph>(name)), facts_, context_};
  }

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
    if (node->abstract() == nullptr) return node;
    const Val known = node->is_value_node() ? Val() : KnownValue(node->abstract());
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
        program_.warnings.push_back({compiler::Diagnostic::Kind::kWarning, message, node.Where()});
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

  /// The type of a Switch follows from its operands when it is written.
  static Val Choose(Builder &builder, const Val &condition, const Val &yes, const Val &no, const Vals &arguments,
                    const AbstractBasePtr &type) {
    return builder.Invoke(builder.Emit("Switch", {builder.AsScalar(condition), yes, no}, nullptr), arguments, type);
  }

  Val LowerIf(Builder &builder, const CNode &node, const Vals &operands) {
    Vals branches;
    for (const size_t i : {1, 2}) {
      const FuncGraph &branch = *GetValueNode<FuncGraphPtr>(operands[i].node());
      Builder inner = NewFunction(i == 1 ? "then" : "else");
      inner.graph()->set_output(Body(inner, branch, AddInputsLike(inner, branch)).node());
      branches.push_back(Function(inner));
    }
    return Choose(builder, operands[0], branches[0], branches[1], {operands.begin() + 3, operands.end()},
                  node.abstract());
  }

  /// `loop` chooses between `body`, which ends by calling `loop`, and `exit`, which gives the state.
  Val LowerWhile(Builder &builder, const CNode &node, const Vals &operands) {
    const FuncGraph &graph = *GetValueNode<FuncGraphPtr>(operands[1].node());
    const auto count = GetValue<int64_t>(node.primitive()->GetAttr("state_count"));
    const AbstractBasePtr &type = node.abstract();
    const Val first = builder.AsScalar(operands[0]);
    Builder loop = NewFunction("loop");
    Builder body = NewFunction("body");
    Builder exit = NewFunction("exit");

    const Val condition = AddInput(loop, TensorOf(kNumberTypeBool, {}));
    const Val choice = Choose(loop, condition, Function(body), Function(exit), AddInputsLike(loop, graph), type);
    loop.graph()->set_output(choice.node());

    const Vals last = AddInputsLike(exit, graph);
    exit.graph()->set_output(exit.MakeTuple({last.begin(), last.begin() + count}).node());

    const Vals current = AddInputsLike(body, graph);
    Vals next = body.Items(Body(body, graph, current));
    next[0] = body.AsScalar(next[0]);
    next.insert(next.end(), current.begin() + count, current.end());
    body.graph()->set_output(body.Invoke(Function(loop), next, type).node());

    Vals arguments = {first};
    arguments.insert(arguments.end(), operands.begin() + 2, operands.end());
    return builder.Invoke(Function(loop), arguments, type);
  }

  symbolic::Facts facts_;
  symbolic::ContextPtr context_;
  Program program_;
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
  const FuncGraphPtr decided = compiler::InlineDecidedBranches(copy);
  return lowering::GraphLowerer(report).Run(*decided);
}

}  // namespace mindspore::mindir
