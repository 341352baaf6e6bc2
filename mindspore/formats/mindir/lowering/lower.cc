// The walk over a graph, with its tuples, control flow and side effects. The rules do the other ops.

#include "formats/mindir/lowering/lower.h"

#include <absl/container/flat_hash_set.h>

#include "compiler/check.h"
#include "compiler/effects.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/sequences.h"
#include "formats/mindir/dtypes.h"
#include "formats/mindir/lowering/builder.h"
#include "ops/registry.h"
#include "utils/text.h"

namespace mindspore::mindir {
namespace lowering {
namespace {

AbstractBasePtrList InputTypes(const FuncGraph &graph) {
  AbstractBasePtrList types;
  for (const AnfNodePtr &input : graph.get_inputs()) types.push_back(input->abstract());
  return types;
}

/// A dtype in `type` whose tensors MindSpore's graph has only as bytes, or not at all.
std::optional<TypeId> UnstorableDType(const abstract::AbstractBase &type) {
  if (const auto *items = type.as<abstract::AbstractSequence>()) {
    for (const AbstractBasePtr &item : items->elements()) {
      if (const std::optional<TypeId> dtype = UnstorableDType(*item)) return dtype;
    }
  }
  const auto *tensor = type.as<abstract::AbstractTensor>();
  if (tensor == nullptr || (ToMindirDType(tensor->dtype()) != 0 && DTypeBits(tensor->dtype()) >= 8))
    return std::nullopt;
  return tensor->dtype();
}

class GraphLowerer {
 public:
  Program Run(const FuncGraph &graph, const compiler::Report &report) && {
    Builder::Shared shared{.context = report.context};
    for (const compiler::Requirement &requirement : report.requirements) shared.facts.Assume(requirement.condition);
    Builder builder(std::make_shared<FuncGraph>(), shared);
    Val result = Body(builder, graph, builder.AddInputs(InputTypes(graph)));
    // An output that is a constant or an input has met no rule that could have refused it.
    if (const std::optional<TypeId> dtype = UnstorableDType(*result.type()); dtype && warnings_.empty()) {
      Warn("output", "", fmt::format("MindSpore cannot hold {}", DTypeName(*dtype)));
      result = builder.Emit("primir.Return", {result}, result.type());
    }
    builder.graph()->set_output(result.node());
    return {builder.graph(), std::move(shared.functions), std::move(warnings_)};
  }

 private:
  using Values = absl::flat_hash_map<const AnfNode *, Val>;

  /// Arithmetic on sizes, done anew on the actual ones. Inference has simplified it by what is to be checked.
  static Val Measured(Builder &builder, const AnfNode &node, const Values &lowered, Values &measured) try {
    const auto *application = node.as<CNode>();
    const abstract::AbstractTensor *type = compiler::TensorTypeOf(node);
    const ops::OpDef *def = application != nullptr ? ops::FindOp(application->primitive()->name()) : nullptr;
    const bool is_followed = def != nullptr && (def->fold != nullptr || def->name == "onnx.Shape");
    if (!is_followed || type == nullptr || type->contents() == nullptr) return lowered.at(&node);
    if (const auto found = measured.find(&node); found != measured.end()) return found->second;
    builder.set_origin(node);
    Vals operands;
    for (const AnfNodePtr &operand : std::span(application->inputs()).subspan(1)) {
      operands.push_back(Measured(builder, *operand, lowered, measured));
    }
    if (def->name != "onnx.Shape") return measured[&node] = builder.Lower(*application->primitive(), operands);
    const int64_t rank = operands[0].rank();
    const ops::BoundOp shape(*application->primitive(), *def);
    const Val all = builder.Emit("TensorShape", operands, TensorOf(kNumberTypeInt64, DimVector{rank}));
    const int64_t end = shape.HasAttr("end") ? shape.Attr<int64_t>("end") : rank;
    return measured[&node] = builder.Slice(all, 0, List({shape.Attr<int64_t>("start")}), List({end}));
  } catch (const Unsupported &) {
    return lowered.at(&node);  // The node has given its warning.
  }

  Val Body(Builder &builder, const FuncGraph &graph, const Vals &arguments) {
    Values lowered;
    Values measured;
    for (size_t i = 0; const AnfNodePtr &input : graph.get_inputs()) {
      const Val known = KnownValue(input->abstract());
      lowered[input.get()] = known ? known : arguments[i];
      ++i;
    }
    AnfNodePtrList roots = {graph.output()};
    std::ranges::copy_if(graph.order_list(), std::back_inserter(roots),
                         [](const CNodePtr &node) { return compiler::ChangesState(*node); });
    for (const AnfNodePtr &node : TopoSort(roots)) {
      if (const auto *application = node->as<CNode>()) {
        Vals operands;
        for (const AnfNodePtr &operand : std::span(application->inputs()).subspan(1)) {
          const bool is_checked = application->IsApply(prim::kPrimRequire);
          operands.push_back(is_checked ? Measured(builder, *operand, lowered, measured) : lowered.at(operand.get()));
        }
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
      if (node.node()->is_cnode() && !kept.contains(node.node()))
        result = builder.Emit("Depend", {result, node}, result.type());
    }
    return result;
  }

  static Val Leaf(const AnfNodePtr &node) {
    if (node->is_value_node()) return node->abstract() != nullptr ? node : Constant(GetValueNode(node));
    const Val known = KnownValue(node->abstract());
    return known ? known : node;
  }

  void Warn(std::string_view op, const std::string &where, std::string_view reason) {
    const std::string message =
      fmt::format("{}: {}\nso primir runs this file, but MindSpore does not", compiler::NodeTitle(op, where), reason);
    if (warned_.insert(message).second) warnings_.push_back({compiler::Diagnostic::Kind::kWarning, message, where});
  }

  Val LowerOrWarn(Builder &builder, const CNode &node, const Vals &operands) {
    builder.set_origin(node);
    const Primitive &primitive = *node.primitive();
    try {
      return LowerNode(builder, node, operands);
    } catch (const FileError &) {
      throw;
    } catch (const Error &error) {
      Warn(primitive.written_name(), node.Where(), error.what());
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
      if (compiler::Assigns(node)) throw Unsupported("MindSpore would not keep the order of the assignments inside it");
      return node.IsApply(prim::kPrimIf) ? LowerIf(builder, node, operands) : LowerWhile(builder, node, operands);
    }
    if (node.IsApply(prim::kPrimRequire)) return LowerRequire(builder, node, operands);
    if (node.IsApply(prim::kPrimLoad) || node.IsApply(prim::kPrimAssign) || node.IsApply(prim::kPrimUpdateState) ||
        node.IsApply(prim::kPrimDepend)) {
      return LowerEffect(builder, node, operands);
    }
    return builder.Lower(*node.primitive(), operands, type);
  }

  /// Ends the run by an index that is out of range. The comparisons are emitted as they are, so that none is folded.
  static Val LowerRequire(Builder &builder, const CNode &node, const Vals &operands) {
    const auto relations = GetValue<std::vector<std::string>>(node.primitive()->GetAttr("relations"));
    const AbstractBasePtr truth = TensorOf(kNumberTypeBool, {});
    Val fails = Number(1, kNumberTypeBool);
    for (size_t i = 0; i < operands.size(); ++i) {
      const char *opposite = relations[i] == ">=" ? "Less" : relations[i] == "==" ? "NotEqual" : "Equal";
      const Val breaks = builder.Emit(opposite, {builder.AsScalar(operands[i]), Integer(0)}, truth);
      fails = i == 0 ? breaks : builder.Op("LogicalAnd", {fails, breaks});
    }
    const Val only = builder.Unsqueeze(Number(1, kNumberTypeBool), {0});
    return builder.Emit("Gather", {only, builder.Cast(fails, kNumberTypeInt64), Plain(0)}, truth, {{"batch_dims", 0}});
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
  const bool assigns = compiler::Assigns(*copy);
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
