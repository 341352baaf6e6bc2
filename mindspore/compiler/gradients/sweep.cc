#include "compiler/gradients/sweep.h"

#include <fmt/format.h>

#include <ranges>

#include "compiler/check.h"
#include "compiler/effects.h"
#include "compiler/gradient.h"
#include "compiler/gradients/prepare.h"
#include "compiler/gradients/recurrence.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "ops/apply_gradient.h"

namespace mindspore::compiler {
namespace {

bool IsControlFlow(const CNode &node) { return node.IsApply(prim::kPrimIf) || node.IsApply(prim::kPrimWhile); }
bool IsAssign(const CNode &node) { return node.IsApply(prim::kPrimAssign); }
bool IsParameter(const AnfNode &node) { return !node.is_cnode() && !node.is_value_node(); }

/// Whether a sub-graph of the node has a weight of its own that is one of `weights`.
bool HoldsWeight(const CNode &node, const absl::flat_hash_set<const Base *> &weights) {
  return std::ranges::any_of(node.inputs(), [&](const AnfNodePtr &input) {
    const auto graph = GetValueNode<FuncGraphPtr>(input);
    if (graph == nullptr) return false;
    return std::ranges::any_of(graph->parameters(),
                               [&](const AnfNodePtr &own) { return weights.contains(Identity(*own)); }) ||
           std::ranges::any_of(graph->order_list(),
                               [&](const CNodePtr &inner) { return HoldsWeight(*inner, weights); });
  });
}

}  // namespace

NoGradient::NoGradient(const CNode &node, std::string_view reason)
    : ValueError(fmt::format("{}: cannot be differentiated: {}",
                             NodeTitle(node.primitive()->written_name(), node.Where()), reason)) {}

const Base *Identity(const AnfNode &parameter) {
  const auto *weight = IsParameter(parameter) ? parameter.as<Parameter>() : nullptr;
  if (weight != nullptr && weight->has_default()) return weight->default_param().get();
  return &parameter;
}

bool AnyWithin(const CNode &node, bool (*test)(const CNode &)) {
  if (!IsControlFlow(node)) return test(node);
  return std::ranges::any_of(node.inputs(), [test](const AnfNodePtr &input) {
    const auto graph = GetValueNode<FuncGraphPtr>(input);
    return graph != nullptr &&
           std::ranges::any_of(graph->order_list(), [test](const CNodePtr &inner) { return AnyWithin(*inner, test); });
  });
}

void Sweep::Bind(const AnfNodePtr &input, AnfNodePtr value, bool active) {
  copies_[input.get()] = {.value = std::move(value), .active = active && ops::IsContinuous(*input->abstract())};
}

const Sweep::Copy &Sweep::CopyOf(const AnfNodePtr &node) {
  Copy &copy = copies_[node.get()];
  if (copy.value != nullptr) return copy;
  if (node->is_value_node()) return copy = {.value = node};
  const ParameterPtr weight = out_.graph().AddWeightParameter(node->fullname_with_scope());
  weight->set_default_param(node->as<Parameter>()->default_param());
  weight->set_abstract(node->abstract());
  return copy = {.value = weight,
                 .active = context_.varied.contains(Identity(*node)) && ops::IsContinuous(*node->abstract())};
}

bool Sweep::IsActive(const CNode &node) {
  if (IsControlFlow(node) && HoldsWeight(node, context_.varied)) return true;
  if (IsControlFlow(node) && AnyWithin(node, IsAssign)) {
    // What it writes may vary, whatever it returns.
    return std::ranges::any_of(node.inputs(), [&](const AnfNodePtr &input) { return CopyOf(input).active; });
  }
  if (!ops::IsContinuous(*node.abstract())) return false;
  if (IsAssign(node)) return CopyOf(node.input(2)).active;
  if (node.IsApply(prim::kPrimDepend)) return CopyOf(node.input(1)).active;
  if (const CNode *writer = copies_[&node].writer) {
    return copies_[writer].active || (!IsAssign(*writer) && CopyOf(node.input(1)).active);
  }
  const ops::OpDef *def = OpOf(node);
  for (size_t i = 1; i < node.size(); ++i) {
    if (CopyOf(node.input(i)).active && (def == nullptr || !ops::IgnoresOperand(*def, i - 1))) return true;
  }
  return false;
}

AnfNodePtr Sweep::Operand(const CNode &user, size_t position) {
  const AnfNodePtr &operand = user.input(position);
  const AnfNodePtr &value = CopyOf(operand).value;
  if (!context_.assigned.contains(Identity(*WithoutDepend(operand)))) return value;
  const bool by_reference = IsAssign(user) || user.IsApply(prim::kPrimLoad) || user.IsApply(prim::kPrimDepend)
                              ? position == 1
                              : AnyWithin(user, IsAssign);
  // The backward pass runs after every Assign, so it needs the weight as it is now.
  return by_reference ? value : out_.Op("Load", {value});
}

void Sweep::NoteWrites(const CNode &node) {
  if (!AnyWithin(node, IsAssign)) return;
  if (IsAssign(node)) {
    writers_[Identity(*WithoutDepend(node.input(1)))] = &node;
    return;
  }
  for (const Base *weight : context_.assigned) {
    const auto passes = [&](const AnfNodePtr &input) { return Identity(*WithoutDepend(input)) == weight; };
    if (std::ranges::any_of(node.inputs(), passes) || HoldsWeight(node, {weight})) writers_[weight] = &node;
  }
}

void Sweep::ReplayNode(const CNode &node, Copy &copy, const Replay &replay) {
  std::vector<Record> operands;
  for (size_t i = 1; i < node.size(); ++i) {
    if (auto type = node.input(i)->abstract()->cast<abstract::AbstractTensorPtr>()) {
      operands.push_back({copy.operands[i - 1], std::move(type)});
    }
  }
  AnfNodePtrList leaves;
  for (const AbstractBasePtr &type : LeafTypes(node.abstract())) {
    leaves.push_back(replay(*type->as<abstract::AbstractTensor>(), operands));
  }
  std::span<const AnfNodePtr> remaining(leaves);
  copy.value = out_.Assemble(remaining, node.abstract());
  for (const abstract::AbstractTensorPtr &type : context_.record_types[&node]) {
    copy.records.push_back({replay(*type, {}), type});
  }
}

void Sweep::CopyNode(const CNode &node, bool will_reverse, const Replay &replay) {
  out_.set_origin(&node);
  Copy &copy = copies_[&node];
  for (size_t i = 1; i < node.size(); ++i) {
    const auto writer = writers_.find(Identity(*WithoutDepend(node.input(i))));
    if (writer != writers_.end()) {
      if (node.IsApply(prim::kPrimLoad)) {
        copy.writer = writer->second;
      } else if (!IsAssign(node) && !node.IsApply(prim::kPrimDepend) && !AnyWithin(node, IsAssign) &&
                 (copies_[writer->second].active || CopyOf(node.input(i)).active)) {
        throw NoGradient(node, "it uses a weight after an Assign, but not through a Load");
      }
    }
    copy.operands.push_back(Operand(node, i));
  }
  copy.active = IsActive(node);
  NoteWrites(node);

  const bool draws = AnyWithin(node, IsDraw);
  if (draws && replay) return ReplayNode(node, copy, replay);
  if (IsControlFlow(node) && copy.active && (draws || (will_reverse && node.IsApply(prim::kPrimWhile))) &&
      !AnyWithin(node, IsAssign)) {
    RecordControlFlow(node, copy);
  } else {
    AnfNodePtrList inputs = copy.operands;
    inputs.insert(inputs.begin(), node.input(0));
    copy.value = out_.Keep(std::move(inputs));
  }
  if (!draws || will_reverse) return;
  const AbstractBasePtrList types = LeafTypes(node.abstract());
  const AnfNodePtrList leaves = out_.Leaves(copy.value, node.abstract());
  for (size_t i = 0; i < leaves.size(); ++i) {
    auto type = types[i]->cast<abstract::AbstractTensorPtr>();
    if (type == nullptr || !type->has_rank()) throw NoGradient(node, "the rank of what it draws must be known");
    draws_.push_back({leaves[i], std::move(type)});
  }
  std::ranges::copy(copy.records, std::back_inserter(draws_));
}

AnfNodePtrList Sweep::Forward(bool will_reverse, const Replay &replay) {
  for (const CNodePtr &node : source_.order_list()) CopyNode(*node, will_reverse, replay);
  return out_.Leaves(CopyOf(source_.output()).value, source_.get_return()->abstract());
}

void Sweep::Accumulate(const AnfNodePtr &node, std::span<const AnfNodePtr> gradient, size_t first_leaf) {
  if (!CopyOf(node).active || std::ranges::count(gradient, nullptr) == std::ssize(gradient)) return;
  AnfNodePtrList &sums = gradients_[Identity(*node)];
  if (sums.empty()) sums.resize(LeafTypes(node->abstract()).size());
  for (size_t i = 0; i < gradient.size(); ++i) {
    AnfNodePtr &sum = sums[first_leaf + i];
    if (gradient[i] != nullptr) sum = sum != nullptr ? out_.Op("Add", {sum, gradient[i]}) : gradient[i];
  }
}

void Sweep::Reverse(AnfNodePtrList seeds) {
  Accumulate(source_.output(), seeds);
  for (const CNodePtr &node : std::views::reverse(source_.order_list())) {
    const auto found = gradients_.extract(node.get());
    if (!found) continue;
    out_.set_origin(node.get());
    try {
      ReverseNode(*node, found.mapped());
    } catch (const NoGradient &) {
      throw;
    } catch (const ValueError &error) {
      throw NoGradient(*node, error.what());
    }
  }
  out_.set_origin(nullptr);
}

void Sweep::ReverseNode(const CNode &node, const AnfNodePtrList &gradient) {
  if (OpOf(node) == nullptr) throw NoGradient(node, "the op is not known");
  if (IsControlFlow(node)) {
    if (AnyWithin(node, IsAssign)) throw NoGradient(node, "it assigns to a weight; return the new value instead");
    if (HoldsWeight(node, context_.varied) || HoldsWeight(node, context_.assigned)) {
      throw NoGradient(node, "it holds a weight that varies; pass that as an argument");
    }
    return ReverseControlFlow(node, gradient);
  }
  if (node.primitive()->HasAttr(kOwnGradient)) return ReverseOwn(node, gradient);
  if (IsTypedRecurrence(node)) {
    const AnfNodePtrList given = RecurrenceGradients(out_, node, copies_[&node].operands, gradient);
    for (size_t i = 0; i < given.size(); ++i) Accumulate(node.input(i + 1), std::span(given).subspan(i, 1));
    return;
  }
  if (!ReverseStructure(node, gradient)) ReverseOp(node, gradient);
}

void Sweep::ReverseOwn(const CNode &node, const AnfNodePtrList &gradient) {
  const Primitive &own = *node.primitive();
  const auto results = GetValue<size_t>(own.GetAttr(kOwnResults));
  const auto sources = GetValue<size_t>(own.GetAttr(kOwnSources));
  const AnfNodePtrList &operands = copies_[&node].operands;
  // Each call gets a copy, whose nodes then have the types of that call.
  AnfNodePtrList call = {NewValueNode(InlineCalls(own.GetAttr(kOwnGradient)->cast<FuncGraphPtr>()))};
  for (size_t i = 0; i < results; ++i) {
    call.push_back(gradient[i] != nullptr ? gradient[i] : out_.Filled(0, operands[i], node.input(i + 1)->abstract()));
  }
  std::ranges::copy(std::span(operands).subspan(results + sources), std::back_inserter(call));
  const AnfNodePtr given = out_.Add(std::move(call));
  for (size_t i = 0; i < sources; ++i) Accumulate(node.input(1 + results + i), AnfNodePtrList{out_.Item(given, i)});
}

bool Sweep::ReverseStructure(const CNode &node, const AnfNodePtrList &gradient) {
  if (const CNode *writer = copies_[&node].writer) {
    if (!IsAssign(*writer)) throw NoGradient(*writer, "it assigns to a weight; return the new value instead");
    Accumulate(writer->input(2), gradient);
  } else if (IsAssign(node)) {
    Accumulate(node.input(2), gradient);
  } else if (node.IsApply(prim::kPrimLoad) || node.IsApply(prim::kPrimDepend)) {
    Accumulate(node.input(1), gradient);
  } else if (node.IsApply(prim::kPrimMakeTuple) || node.IsApply(prim::kPrimMakeList)) {
    std::span<const AnfNodePtr> rest(gradient);
    for (const AnfNodePtr &item : std::span(node.inputs()).subspan(1)) {
      const size_t count = LeafTypes(item->abstract()).size();
      Accumulate(item, rest.first(count));
      rest = rest.subspan(count);
    }
  } else if (node.IsApply(prim::kPrimTupleGetItem)) {
    const auto *items = node.input(1)->abstract()->as<abstract::AbstractSequence>();
    if (items == nullptr) {
      // The node that made it is at fault, and will say so.
      Accumulate(node.input(1), gradient);
      return true;
    }
    const int64_t index = ops::KnownInts(node.input(2)->abstract()).value_or(ops::IntVector{0})[0];
    size_t first_leaf = 0;
    for (const AbstractBasePtr &item : std::span(items->elements()).first(index < 0 ? index + items->size() : index)) {
      first_leaf += item->isa<abstract::AbstractSequence>() ? LeafTypes(item).size() : 1;
    }
    Accumulate(node.input(1), gradient, first_leaf);
  } else {
    return false;
  }
  return true;
}

AnfNodePtr Sweep::ResultOf(const CNode &node, const ops::BoundOp &op, size_t i) {
  Copy &copy = copies_[&node];
  if (i < op.result_count() || op.leaves_count_open()) return op.gives_tuple() ? out_.Item(copy.value, i) : copy.value;
  if (copy.all_results == nullptr) {
    // The op still runs once: its first copy becomes a view of the one that gives everything.
    auto &first = static_cast<CNode &>(*copy.value);
    AnfNodePtrList inputs = first.inputs();
    inputs[0] = NewValueNode(ops::WithAllResults(*node.primitive(), op.def()));
    copy.all_results = out_.Add(std::move(inputs));
    first.set_inputs(
      AskedResults(op, copy.all_results, [&](AnfNodePtrList item) { return out_.Add(std::move(item)); }));
  }
  return out_.Item(copy.all_results, i);
}

void Sweep::ReverseOp(const CNode &node, const AnfNodePtrList &gradient) {
  const ops::BoundOp op(*node.primitive(), *OpOf(node));
  NodeBuilder builder(
    *node.primitive(), [&](AnfNodePtrList inputs) { return out_.Add(std::move(inputs)); },
    [&](size_t i) { return ResultOf(node, op, i); });
  std::vector<ops::ForwardOperand> operands;
  for (size_t i = 1; i < node.size(); ++i) {
    const AnfNodePtr &operand = node.input(i);
    const bool active = CopyOf(operand).active && !ops::IgnoresOperand(op.def(), i - 1);
    if (active && operand->abstract() == abstract::AbstractTensor::Unknown() && operand->is_cnode()) {
      return Accumulate(operand, std::span(gradient).first(1));  // The node that made it is at fault, and will say so.
    }
    operands.push_back({builder.RefTo(copies_[&node].operands[i - 1]), operand->abstract(), active});
  }
  std::vector<ops::ResultGradient> results;
  for (const AbstractBasePtr &type : LeafTypes(node.abstract())) {
    const AnfNodePtr &given = gradient[results.size()];
    results.push_back({type, given != nullptr ? std::optional(builder.RefTo(given)) : std::nullopt});
  }
  size_t position = 1;
  for (const std::optional<ops::Ref> &given : ops::ApplyGradientRule(op, operands, results, context_.facts, builder)) {
    if (given) Accumulate(node.input(position), std::span(&builder.NodeOf(*given), 1));
    ++position;
  }
}

AnfNodePtrList Sweep::GradientOf(const AnfNode &parameter, const AnfNodePtr &value, const AbstractBasePtr &type) {
  const AbstractBasePtrList types = LeafTypes(type);
  const AnfNodePtrList leaves = out_.Leaves(value, type);
  AnfNodePtrList gradient = gradients_[Identity(parameter)];
  gradient.resize(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    if (gradient[i] == nullptr) gradient[i] = out_.Filled(0, leaves[i], types[i]);
  }
  return gradient;
}

}  // namespace mindspore::compiler
