#include "ops/subgraphs.h"

#include "symbolic/domain.h"

namespace mindspore::ops {
namespace {

Condition Is(Dim truth, bool side) { return side ? Ge(truth, 1) : Le(truth, 0); }

/// `Facts::Proves` takes alternatives one by one, and so misses that `n >= m` gives `m == 0 or n >= 1`.
bool FollowsByCases(const symbolic::Facts &facts, const Condition &condition) {
  using Kind = symbolic::Relation::Kind;
  if (condition.alternatives.size() < 2) return false;
  const auto [kind, difference] = condition.alternatives[0];
  symbolic::Facts otherwise = facts.Branch();
  const Condition negation = kind == Kind::kZero      ? Ne(difference, 0)
                             : kind == Kind::kNonZero ? Eq(difference, 0)
                                                      : Lt(difference, 0);
  return !otherwise.Assume(negation) || otherwise.Proves(condition);
}

}  // namespace

SubgraphInferrer &SubgraphInferrer::Of(const Inference &op) {
  auto *inferrer = dynamic_cast<SubgraphInferrer *>(&op.graphs());
  if (inferrer == nullptr) op.Fail("an op with sub-graphs can be inferred only by checking its graph");
  return *inferrer;
}

AbstractBasePtrList OperandsFrom(const Inference &op, size_t first) {
  AbstractBasePtrList operands;
  operands.reserve(op.size());
  for (size_t i = first; i < op.size(); ++i) operands.push_back(op.Operand(i));
  return operands;
}

FuncGraphPtr GraphOperand(const Inference &op, size_t i) {
  auto graph = op.Operand(i)->BuildValue()->cast<FuncGraphPtr>();
  if (graph == nullptr) throw TypeError(fmt::format("{} must be a graph, but is {}", op.Name(i), *op.Operand(i)));
  return graph;
}

Dim TruthOperand(Inference &op, size_t i) {
  op.RequireOneElement(i);
  const Contents *known = op.Tensor(i).contents();
  return known != nullptr ? known->front().numerator : op.Fresh({0, 1});
}

Fork::Fork(Inference &op, Dim truth) : op_(op), truth_(truth) {
  for (size_t i = 0; i < op.size(); ++i) {
    if (op.Has(i)) op.Operand(i)->MapDims([this](Dim dim) { return in_operands_.emplace_back(dim); });
  }
  for (const bool side : {false, true}) {
    sides_[side].facts = op.facts().Branch();
    sides_[side].possible = sides_[side].facts.Assume(Is(truth, side));
  }
}

bool Fork::IsDefined(Dim size, bool side) const {
  return !can_be(side) || symbolic::IsDefined(size, sides_[side].facts, in_operands_);
}

Dim Fork::Choose(Dim yes, Dim no) const {
  if (!can_be(false) || !can_be(true)) return can_be(true) ? yes : no;
  const symbolic::Facts &if_yes = sides_[true].facts;
  const symbolic::Facts &if_no = sides_[false].facts;
  const bool yes_is_defined = IsDefined(yes, false);
  const bool no_is_defined = IsDefined(no, true);
  try {
    if (no_is_defined && if_yes.Proves(Eq(yes, no))) return no;
    if (yes_is_defined && if_no.Proves(Eq(yes, no))) return yes;
    if (by_sizes() && yes_is_defined && no_is_defined && !yes.depends_on_data() && !no.depends_on_data()) {
      const Dim a = if_yes.Simplify(yes);
      const Dim b = if_no.Simplify(no);
      for (const Dim shorter : {a, b, Min(a, b), Max(a, b)}) {
        if (IsDefined(shorter, false) && IsDefined(shorter, true) && if_yes.Proves(Eq(shorter, yes)) &&
            if_no.Proves(Eq(shorter, no))) {
          return shorter;
        }
      }
      const Dim gain = if_yes.Simplify(yes - no);
      return no + truth_ * (gain.is_static() ? gain : yes - no);
    }
  } catch (const OverflowError &) {
    return op_.Fresh({});  // Extreme slice bounds have no difference.
  }
  return op_.Fresh(Hull(if_yes.Range(yes), if_no.Range(no)));
}

const std::vector<Condition> &Fork::ConditionsOf(bool side) const {
  constexpr size_t kMaxParts = 3;
  std::vector<Condition> &conditions = conditions_[side];
  if (!conditions.empty()) return conditions;
  // The solver turns `min(max(n - 4, 0), 1) <= 0` back into `n <= 4`.
  symbolic::Facts alone;
  if (alone.Assume(Is(op_.Simplify(truth_), side))) {
    for (symbolic::Requirement &part : alone.Solved()) conditions.push_back(std::move(part.condition));
  }
  if (conditions.empty() || conditions.size() > kMaxParts) conditions = {Is(truth_, side)};
  return conditions;
}

std::vector<symbolic::Requirement> Fork::Guarded(const symbolic::Requirement &needed, bool side) const {
  if (needed.condition.depends_on_data()) return {};
  const auto is_defined = [&](const symbolic::Relation &relation) { return IsDefined(relation.difference, !side); };
  if (!can_be(!side) || sides_[!side].facts.Proves(needed.condition)) return {needed};
  if (!by_sizes() || !std::ranges::all_of(needed.condition.alternatives, is_defined)) return {};
  std::vector<symbolic::Requirement> guarded;
  guarded.reserve(ConditionsOf(!side).size());
  for (const Condition &elsewhere : ConditionsOf(!side))
    guarded.push_back({elsewhere || needed.condition, needed.origin});
  return guarded;
}

void RequireForInnerNodes(Inference &op, std::span<const symbolic::Requirement> conditions) {
  for (const auto &[condition, origin] : conditions) {
    if (FollowsByCases(op.facts(), condition)) continue;
    op.facts().set_origin(origin);
    op.Require(condition, "it cannot run without {}, which cannot hold", condition);
  }
}

}  // namespace mindspore::ops
