#include "symbolic/facts.h"

#include "symbolic/solver.h"
#include "symbolic/summary.h"

namespace mindspore::symbolic {

Facts::Facts() : knowledge_(std::make_unique<Knowledge>()) {}
Facts::Facts(Facts &&other) noexcept = default;
Facts &Facts::operator=(Facts &&other) noexcept = default;
Facts::~Facts() = default;

Facts Facts::Branch() const {
  Facts branch;
  *branch.knowledge_ = Knowledge(knowledge_.get());
  branch.origin_ = origin_;
  return branch;
}

Truth Facts::Prove(const Condition &condition) const {
  if (condition.alternatives.size() == 1) return knowledge_->Prove(condition.alternatives[0]);
  const std::optional<Condition> open = knowledge_->Reduce(condition);
  return !open ? Truth::kTrue : open->alternatives.empty() ? Truth::kFalse : Truth::kUnknown;
}

Dim Facts::Simplify(Dim dim) const { return knowledge_->Simplify(dim); }

Interval Facts::Range(Dim dim) const { return knowledge_->bounds().Tight(Simplify(dim)); }

Interval Facts::RangeForSizesUpTo(Dim dim, int64_t limit) const {
  KnownRanges capped;
  for (const Dim symbol : dim.Symbols()) {
    const Interval range = knowledge_->bounds().Quick(symbol);
    if (range.lo >= 0) capped.atoms[AsAtom(symbol)] = {range.lo, std::clamp(limit, range.lo, range.hi)};
  }
  return Bounds(&capped).Quick(dim);
}

bool Facts::Require(const Condition &condition) {
  const Truth truth = Prove(condition);
  if (truth != Truth::kUnknown) return truth == Truth::kTrue;
  if (!Learn(*knowledge_, {condition, origin_})) return false;
  recorded_.push_back({condition, origin_});
  return true;
}

bool Facts::Assume(const Condition &condition) { return Learn(*knowledge_, {condition, origin_}); }

void Facts::set_origin(size_t origin) { origin_ = origin; }

size_t Facts::version() const { return knowledge_->version(); }

std::optional<Requirement> Facts::Settle() {
  for (const Requirement &requirement : std::vector(knowledge_->solved())) {
    if (!Learn(*knowledge_, requirement)) return requirement;
  }
  return std::nullopt;
}

const std::vector<Requirement> &Facts::recorded() const { return recorded_; }

std::vector<Requirement> Facts::Solved() const { return Summarize(knowledge_->solved()); }

}  // namespace mindspore::symbolic
