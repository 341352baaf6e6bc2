#include "compiler/assumptions.h"

#include <algorithm>

#include "ops/assumptions.h"

namespace mindspore::compiler {
namespace {

bool Breaks(const symbolic::Bindings &sizes, const Assumption &assumption) {
  const symbolic::Interval exact = ops::ExactRange(assumption.dtype);
  if (const std::optional<int64_t> value = assumption.value.Evaluate(sizes)) return !exact.Contains(*value);
  // It overflows, or else divides by zero in a branch that does not run.
  int64_t largest = 0;
  for (const auto &[name, size] : sizes) largest = std::max(largest, size);
  const symbolic::Interval range = symbolic::Facts().RangeForSizesUpTo(assumption.value, largest);
  return !range.has_lower() || !range.has_upper();
}

}  // namespace

bool IsAtRisk(const Assumption &assumption) {
  return ops::MayNotFit(assumption.value, assumption.dtype, symbolic::Facts());
}

std::vector<Requirement> SolvedAssumptions(const Report &report) {
  if (!report.ok() || std::ranges::none_of(report.assumptions, IsAtRisk)) return {};
  symbolic::Facts required;
  for (const Requirement &needed : report.requirements) required.Assume(needed.condition);
  symbolic::Facts assumed = required.Branch();
  std::vector<symbolic::Requirement> unsolved;
  for (size_t i = 0; i < report.assumptions.size(); ++i) {
    const Assumption &assumption = report.assumptions[i];
    if (!ops::MayNotFit(assumption.value, assumption.dtype, required)) continue;
    const symbolic::Interval exact = ops::ExactRange(assumption.dtype);
    assumed.set_origin(i);
    for (const symbolic::Condition &end :
         {symbolic::Le(assumption.value, exact.hi), symbolic::Ge(assumption.value, exact.lo)}) {
      try {
        if (!assumed.Require(end)) unsolved.push_back({end, i});
      } catch (const OverflowError &) {
        unsolved.push_back({end, i});
      }
    }
  }
  std::vector<Requirement> solved;
  for (const std::vector<symbolic::Requirement> &list : {assumed.Solved(), unsolved}) {
    for (const auto &[condition, i] : list) {
      solved.push_back({condition, report.assumptions[i].op, report.assumptions[i].where});
    }
  }
  return solved;
}

const Assumption *FindBroken(std::span<const Assumption> assumptions, const symbolic::Bindings &sizes) {
  const auto found = std::ranges::find_if(assumptions, [&](const Assumption &each) { return Breaks(sizes, each); });
  return found != assumptions.end() ? &*found : nullptr;
}

}  // namespace mindspore::compiler
