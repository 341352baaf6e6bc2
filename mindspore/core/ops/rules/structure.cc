#include "abstract/join.h"
#include "ops/loop_types.h"
#include "ops/rules/common.h"
#include "ops/subgraphs.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractTensor;

/// What the model needs for the sake of each branch. The branches' facts rely on the op's own staying as they are.
std::vector<symbolic::Requirement> NeedsOfBranches(Fork &fork) {
  std::vector<symbolic::Requirement> lifted;
  for (const bool side : {true, false}) {
    for (const symbolic::Requirement &needed : fork.facts(side).recorded()) {
      std::ranges::move(fork.Guarded(needed, side), std::back_inserter(lifted));
    }
  }
  return lifted;
}

}  // namespace

void InferMakeTuple(Inference &op) { op.SetResult(std::make_shared<abstract::AbstractTuple>(OperandsFrom(op, 0))); }

void InferMakeList(Inference &op) { op.SetResult(std::make_shared<abstract::AbstractList>(OperandsFrom(op, 0))); }

void InferGetItem(Inference &op) {
  if (op.Operand(0) == AbstractTensor::Unknown()) return op.SetResult(op.Operand(0));
  const auto *items = op.Operand(0)->as<abstract::AbstractSequence>();
  if (items == nullptr) throw TypeError(fmt::format("items must be a tuple or a list, but is {}", *op.Operand(0)));
  const Dim index = op.Size(1);
  const int64_t count = std::ssize(items->elements());
  op.Check(index.is_static(), "the index must be a constant");
  op.Check(-count <= index.value() && index.value() < count, "the index {} is out of range for {} items", index, count);
  op.SetResult((*items)[index.value() < 0 ? index.value() + count : index.value()]);
}

void InferIf(Inference &op) {
  const AbstractBasePtrList arguments = OperandsFrom(op, 3);
  const std::array branches = {GraphOperand(op, 2), GraphOperand(op, 1)};
  Fork fork(op, TruthOperand(op, 0));
  SubgraphInferrer &graphs = SubgraphInferrer::Of(op);

  // A branch that cannot run is not checked, since it may well be wrong for these sizes.
  if (!fork.can_be(false) || !fork.can_be(true)) {
    const auto result = graphs.InferCall(branches[!fork.can_be(false)], arguments, op.facts(), false);
    return op.SetResult(result.value_or(AbstractTensor::Unknown()));
  }

  // One faulty branch only limits the sizes or the data: a decoder has one for each kind of step.
  const SubgraphInferrer::Mark start = graphs.Now();
  const auto yes = graphs.InferCall(branches[1], arguments, fork.facts(true), fork.by_sizes());
  const auto no = graphs.InferCall(branches[0], arguments, fork.facts(false), fork.by_sizes() && yes);
  if (yes.has_value() != no.has_value() &&
      (fork.by_sizes() || graphs.Excuse(start, "so the model runs only for data that avoid this branch"))) {
    const std::vector<symbolic::Requirement> needs = fork.facts(yes.has_value()).recorded();
    op.Require(yes ? Ge(fork.truth(), 1) : Le(fork.truth(), 0), "the only sound branch cannot run");
    RequireForInnerNodes(op, needs);
    return op.SetResult(yes ? *yes : no.value_or(nullptr));
  }
  if (!yes || !no) return op.SetResult(AbstractTensor::Unknown());

  try {
    op.SetResult(abstract::Join(*yes, *no, [&](Dim a, Dim b) { return fork.Choose(a, b); }));
  } catch (const TypeError &error) {
    throw TypeError(fmt::format("the branches disagree: {}", error.what()));
  }
  RequireForInnerNodes(op, NeedsOfBranches(fork));
}

void InferWhile(Inference &op) {
  op.RequireOneElement(0);
  AbstractBasePtrList arguments = OperandsFrom(op, 2);
  const auto count = op.Attr<int64_t>("state_count");
  op.Check(0 <= count && count <= std::ssize(arguments), "state_count is {}, but there are {} arguments", count,
           arguments.size());
  LoopTypes state{std::span(arguments).first(count)};
  const auto fresh = [&op] { return op.Fresh(); };
  for (bool widened = true; widened;) {
    std::ranges::copy(state.types(), arguments.begin());
    symbolic::Facts inside = op.facts().Branch();
    const std::optional<AbstractBasePtr> result = op.graphs().InferCall(GraphOperand(op, 1), arguments, inside, false);
    if (!result) return op.SetResult(AbstractTensor::Unknown());
    const auto *items = (*result)->as<abstract::AbstractTuple>();
    const auto *again =
      items != nullptr && std::ssize(items->elements()) == count + 1 ? (*items)[0]->as<AbstractTensor>() : nullptr;
    op.Check(again != nullptr && again->dtype() == kNumberTypeBool,
             "body must give a bool and {} of state, but gives {}", Counted(count, "value"), **result);
    widened = state.Widen(std::span(items->elements()).subspan(1), inside, fresh);
  }
  op.SetResult(std::make_shared<abstract::AbstractTuple>(state.AfterLoop(fresh)));
}

void InferRequire(Inference &op) {
  using Kind = symbolic::Relation::Kind;
  const auto relations = op.Attr<std::vector<std::string>>("relations");
  op.Check(relations.size() == op.size(), "there are {} relations for {} integers", relations.size(), op.size());
  Condition condition;
  for (size_t i = 0; i < op.size(); ++i) {
    const std::optional<Kind> kind = symbolic::RelationNamed(relations[i]);
    op.Check(kind.has_value(), "'{}' is not ==, != or >=", Escaped(relations[i]));
    condition.alternatives.push_back({kind.value_or(Kind::kZero), op.Size(i)});
  }
  op.Require(condition, "{}", op.op().StringAttr("message"));
  op.SetShape({});
}

void InferLoad(Inference &op) {
  // The weight may have been assigned to, so only its type is certain.
  op.SetDType(0, op.DType(0));
  op.CopyShape(0, 0);
}

void InferAssign(Inference &op) {
  if (op.HasRank(0)) RequireShape(op, 1, op.CopyDims(0), "that of weight");
  op.CopyShape(0, 0);
}

}  // namespace mindspore::ops
