#include "abstract/join.h"
#include "ops/loop_types.h"
#include "ops/rules/common.h"
#include "symbolic/domain.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractTensor;

AbstractBasePtrList OperandsFrom(const Inference &op, size_t first) {
  AbstractBasePtrList operands;
  for (size_t i = first; i < op.size(); ++i) operands.push_back(op.Operand(i));
  return operands;
}

FuncGraphPtr GraphOperand(const Inference &op, size_t i) {
  auto graph = op.Operand(i)->BuildValue()->cast<FuncGraphPtr>();
  if (graph == nullptr) throw TypeError(fmt::format("{} must be a graph, but is {}", op.Name(i), *op.Operand(i)));
  return graph;
}

DimVector DimsInOperands(const Inference &op) {
  DimVector dims;
  for (size_t i = 0; i < op.size(); ++i) op.Operand(i)->MapDims([&](Dim dim) { return dims.emplace_back(dim); });
  return dims;
}

/// One side of an If, with what is known where it runs.
struct Branch {
  FuncGraphPtr graph;
  symbolic::Facts facts;
  std::optional<AbstractBasePtr> result;
};

/// A size that is `a` in one branch and `b` in the other. `taken` is 1 where the first runs, if sizes decide that.
Dim JoinDims(Inference &op, const Branch &first, const Branch &second, const std::optional<Dim> &taken, Dim a, Dim b) {
  // A branch often guards a division, whose formula then has no value where the other branch runs.
  const DimVector outside = DimsInOperands(op);
  const bool a_is_defined = symbolic::IsDefined(a, second.facts, outside);
  const bool b_is_defined = symbolic::IsDefined(b, first.facts, outside);
  try {
    if (b_is_defined && first.facts.Proves(Eq(a, b))) return b;
    if (a_is_defined && second.facts.Proves(Eq(a, b))) return a;
    const bool formulas = a_is_defined && b_is_defined && !a.depends_on_data() && !b.depends_on_data();
    if (taken && formulas) return b + *taken * (a - b);
  } catch (const OverflowError &) {
    return op.Fresh({});  // Extreme slice bounds have no difference.
  }
  return op.Fresh(Hull(first.facts.Range(a), second.facts.Range(b)));
}

/// What one branch demands, and the other demands or is sure of, the model needs whichever runs.
void RequireWhatBothNeed(Inference &op, const Branch &first, const Branch &second) {
  std::vector<symbolic::Requirement> shared;
  for (const auto &[own, other] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    std::ranges::copy_if(own->facts.recorded(), std::back_inserter(shared),
                         [other](const symbolic::Requirement &needed) {
                           return !needed.condition.depends_on_data() && other->facts.Proves(needed.condition);
                         });
  }
  // Only now, since the branches' facts rely on the outer ones staying as they are.
  for (const auto &[condition, origin] : shared) {
    op.facts().set_origin(origin);
    op.Require(condition, "both branches need {}, which cannot hold", condition);
  }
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
  op.RequireOneElement(0);
  const AbstractBasePtrList arguments = OperandsFrom(op, 3);
  const Contents *known = op.Tensor(0).contents();
  const Dim condition = known != nullptr ? known->front().numerator : op.Fresh({0, 1});
  const auto run_only = [&](size_t i) {
    const auto result = op.graphs().InferCall(GraphOperand(op, i), arguments, op.facts(), false);
    op.SetResult(result.value_or(AbstractTensor::Unknown()));
  };

  // A branch that cannot run is not checked, since it may well be wrong for these sizes.
  Branch yes{GraphOperand(op, 1), op.facts().Branch()};
  Branch no{GraphOperand(op, 2), op.facts().Branch()};
  if (!no.facts.Assume(Le(condition, 0))) return run_only(1);
  if (!yes.facts.Assume(Ge(condition, 1))) return run_only(2);

  // Where sizes choose the branch, a faulty one only limits the sizes.
  const bool by_sizes = !condition.depends_on_data();
  yes.result = op.graphs().InferCall(yes.graph, arguments, yes.facts, by_sizes);
  no.result = op.graphs().InferCall(no.graph, arguments, no.facts, by_sizes && yes.result);
  if (by_sizes && (yes.result.has_value() != no.result.has_value())) {
    op.Require(yes.result ? Ge(condition, 1) : Le(condition, 0), "the only sound branch cannot run");
    return op.SetResult(yes.result ? *yes.result : no.result.value_or(nullptr));
  }
  if (!yes.result || !no.result) return op.SetResult(AbstractTensor::Unknown());

  const std::optional<Dim> taken = by_sizes ? std::optional(condition) : std::nullopt;
  try {
    op.SetResult(
      abstract::Join(*yes.result, *no.result, [&](Dim a, Dim b) { return JoinDims(op, yes, no, taken, a, b); }));
  } catch (const TypeError &error) {
    throw TypeError(fmt::format("the branches disagree: {}", error.what()));
  }
  RequireWhatBothNeed(op, yes, no);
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
