#include "compiler/gradients/prepare.h"

#include "compiler/check.h"
#include "compiler/findings.h"
#include "compiler/gradients/emitter.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "compiler/passes/sequences.h"
#include "kernels/scalar_types.h"
#include "ops/apply_gradient.h"
#include "ops/gradients/recurrent.h"

namespace mindspore::compiler {
namespace {

/// Marks a composite that has been expanded. It stays, unused, since it may require more than its expansion does.
const std::string kExpanded = "expanded";

AnfNodePtr OnlyBranch(Rewriter &rewriter, const CNode &node, const AnfNodePtrList &inputs, size_t position) {
  RequireBranch(rewriter, node, inputs[1], position);
  return rewriter.Inline(*GetValueNode<FuncGraphPtr>(inputs[position]), std::span(inputs).subspan(4));
}

/// For variadic operands that come as one tuple.
AnfNodePtr Unpacked(Rewriter &rewriter, const CNode &node, const AnfNodePtrList &inputs, const ops::OpDef &def) {
  if (def.operands.empty() || node.size() != def.operands.size() + 1) return nullptr;
  const ops::Port &last = def.operands.back();
  const auto *items = node.inputs().back()->abstract()->as<abstract::AbstractSequence>();
  if (last.arity != ops::Arity::kVariadic || last.kind != ops::Port::Kind::kTensor || items == nullptr) return nullptr;
  AnfNodePtrList unpacked(inputs.begin(), inputs.end() - 1);
  for (int64_t i = 0; i < std::ssize(items->elements()); ++i) {
    unpacked.push_back(rewriter.Add(node, Applying("TupleGetItem", {inputs.back(), NewValueNode(i)})));
  }
  return rewriter.Add(node, std::move(unpacked));
}

AnfNodePtr Expanded(Rewriter &rewriter, const CNode &node, const AnfNodePtrList &inputs, const ops::BoundOp &op,
                    ops::Expand expand) {
  const auto unknown = [](const AnfNodePtr &operand) {
    const abstract::AbstractTensor *type = TensorTypeOf(*operand);
    return type != nullptr && (!type->has_rank() || type->dtype() == kTypeUnknown);
  };
  if (std::ranges::any_of(std::span(node.inputs()).subspan(1), unknown)) return nullptr;
  rewriter.Copy(node, inputs)->AddAttr(kExpanded, MakeValue(true));

  const auto add = [&](AnfNodePtrList new_inputs) { return rewriter.Add(node, std::move(new_inputs)); };
  const auto cast = [&](const AnfNodePtr &value, TypeId dtype) {
    return add(Applying("Cast", {value, NewValueNode(TypeIdToType(dtype))}));
  };
  NodeBuilder builder(*node.primitive(), add);
  std::vector<ops::Expansion::Input> operands(node.size() - 1);
  for (size_t i = 0; i < operands.size(); ++i) {
    const AbstractBasePtr &type = node.input(i + 1)->abstract();
    const auto *tensor = type->as<abstract::AbstractTensor>();
    if (type->isa<abstract::AbstractNone>()) continue;
    if (tensor == nullptr) {
      operands[i] = ops::IndexInput(builder.RefTo(inputs[i + 1], type), type, builder);
    } else if (kernels::kHalfTypes.contains(tensor->dtype())) {
      // Halves are converted around the whole expansion, as they are when it runs.
      operands[i] = {builder.RefTo(cast(inputs[i + 1], kNumberTypeFloat32),
                                   std::make_shared<abstract::AbstractTensor>(kNumberTypeFloat32, *tensor->shape())),
                     kNumberTypeFloat32, tensor->dims().size()};
    } else {
      operands[i] = {builder.RefTo(inputs[i + 1], type), tensor->dtype(), tensor->dims().size()};
    }
  }
  ops::Expansion expansion(op, std::move(operands), builder);
  const std::vector<ops::Ref> built = expand(expansion);
  AnfNodePtrList results;
  for (const AbstractBasePtr &type : LeafTypes(node.abstract())) {
    const AnfNodePtr &result = builder.NodeOf(built[results.size()]);
    const TypeId dtype = type->as<abstract::AbstractTensor>()->dtype();
    results.push_back(kernels::kHalfTypes.contains(dtype) ? cast(result, dtype) : result);
  }
  return op.gives_tuple() ? add(Applying("MakeTuple", std::move(results))) : results[0];
}

AnfNodePtr Simpler(Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) {
  if (const auto only = node.attrs().find(kOnlyBranch); only != node.attrs().end()) {
    return OnlyBranch(rewriter, node, inputs, GetValue<size_t>(only->second));
  }
  const ops::OpDef *def = OpOf(node);
  if (def == nullptr || node.abstract() == nullptr || !ops::IsContinuous(*node.abstract())) return nullptr;
  if (node.attrs().contains(kExpanded)) return nullptr;
  if (AnfNodePtr unpacked = Unpacked(rewriter, node, inputs, *def)) return unpacked;
  const ops::BoundOp op(*node.primitive(), *def);
  if (node.size() > 1 && ops::CanUnroll(op, *node.input(1)->abstract(), true))
    return Expanded(rewriter, node, inputs, op, ops::Unrolled);
  if (ops::FindGradient(*def) == nullptr)
    return def->expand != nullptr ? Expanded(rewriter, node, inputs, op, def->expand) : nullptr;
  if (!IsDraw(node) || op.result_count() >= def->results.size()) return nullptr;
  const auto add = [&](AnfNodePtrList new_inputs) { return rewriter.Add(node, std::move(new_inputs)); };
  inputs[0] = NewValueNode(ops::WithAllResults(*node.primitive(), *def));
  return add(AskedResults(op, add(inputs), add));
}

/// A gradient would otherwise end at a container unnoticed.
PreparedGraph WithoutContainers(PreparedGraph prepared) {
  const AnfNodePtr holder = FindLiveContainer(*prepared.graph);
  if (holder == nullptr) return prepared;
  const Primitive *op = holder->is_cnode() ? holder->as<CNode>()->primitive() : nullptr;
  throw ValueError(fmt::format("{}: cannot be differentiated: gradients do not flow through {}",
                               NodeTitle(op != nullptr ? op->written_name() : "input", holder->Where()),
                               *holder->abstract()));
}

}  // namespace

bool IsDraw(const CNode &node) {
  const ops::OpDef *def = OpOf(node);
  return def != nullptr && def->impure && !node.IsApply(prim::kPrimLoad) && !node.IsApply(prim::kPrimAssign) &&
         !node.IsApply(prim::kPrimRequire);
}

PreparedGraph PrepareForGradients(const FuncGraphPtr &graph, symbolic::ContextPtr context) {
  PreparedGraph prepared{InlineCalls(graph), {.context = std::move(context)}};
  bool bypassed = false;
  for (size_t round = 0; round < kMaxCallDepth; ++round) {
    prepared.report = CheckGraph(prepared.graph, prepared.report.context);
    prepared.report.ThrowIfFaulty();
    bool changed = false;
    FuncGraphPtr simpler =
      Rewriter::Run(prepared.graph, [&](Rewriter &rewriter, const CNode &node, AnfNodePtrList &inputs) {
        AnfNodePtr replacement = Simpler(rewriter, node, inputs);
        changed |= replacement != nullptr;
        return replacement;
      });
    if (!changed && bypassed) return WithoutContainers(std::move(prepared));
    if (!changed) {
      bypassed = true;
      if (FindLiveContainer(*prepared.graph) == nullptr) return prepared;
      BypassSequences(prepared.graph, prepared.report);
      continue;
    }
    prepared.graph = std::move(simpler);
  }
  ThrowTooDeep(*graph);
}

}  // namespace mindspore::compiler
