#include "compiler/requirement_notes.h"

#include <algorithm>

#include "compiler/check.h"
#include "symbolic/nearest.h"
#include "utils/text.h"

namespace mindspore::compiler {
namespace {

using symbolic::Condition;
using symbolic::Conditions;
using Demands = std::vector<symbolic::Requirement>;

constexpr size_t kMaxNotes = 6;

template <typename Requirements>
Conditions ConditionsOf(const Requirements &requirements) {
  Conditions conditions;
  conditions.reserve(requirements.size());
  for (const auto &requirement : requirements) conditions.push_back(requirement.condition);
  return conditions;
}

std::vector<Dim> SymbolsOfCondition(const Condition &condition) { return symbolic::SymbolsOf({&condition, 1}); }

std::string Demander(const Requirement &requirement) {
  return requirement.op.empty() ? "the inputs" : NodeTitle(requirement.op, requirement.where);
}

std::string Given(const Requirement &requirement, std::string_view condition) {
  return fmt::format("\ngiven {}, which {} require{}", condition, Demander(requirement),
                     requirement.op.empty() ? "" : "s");
}

/// A condition as it would be printed if it were a model's only one.
std::string SolvedAlone(const Condition &condition) {
  symbolic::Facts alone;
  const Demands solved = alone.Require(condition) ? alone.Solved() : Demands();
  if (solved.empty()) return condition.ToString();
  return JoinText(solved, " and ", [&](const symbolic::Requirement &part) {
    const bool bracket = solved.size() > 1 && part.condition.alternatives.size() > 1;
    return bracket ? fmt::format("({})", part.condition) : part.condition.ToString();
  });
}

/// A few of `demands` that contradict each other, in the order of their nodes.
Demands ConflictAmong(Demands demands) {
  std::erase_if(demands, [](const symbolic::Requirement &demand) { return demand.condition.depends_on_data(); });
  Demands conflict;
  for (const size_t i : symbolic::FindConflict(ConditionsOf(demands))) conflict.push_back(demands[i]);
  std::ranges::stable_sort(conflict, {}, &symbolic::Requirement::origin);
  return conflict;
}

std::string AllGiven(const Demands &demands, Locate locate) {
  std::string notes;
  for (const symbolic::Requirement &demand : demands) notes += Given(locate(demand), SolvedAlone(demand.condition));
  return notes;
}

}  // namespace

std::string RelatedRequirements(std::vector<Dim> symbols, const symbolic::Facts &facts, Locate locate) {
  Demands rest = symbols.empty() ? Demands() : facts.Solved();
  std::erase_if(rest, [](const symbolic::Requirement &solved) { return solved.origin == 0; });
  // That an input is not empty seldom explains a clash, so those come last.
  std::ranges::stable_partition(rest, [](const symbolic::Requirement &solved) {
    return solved.condition.alternatives.size() != 1 || !(solved.condition.alternatives[0].difference + 1).is_symbol();
  });
  std::string notes;
  for (size_t count = 0; count < kMaxNotes; ++count) {
    const auto related = std::ranges::find_if(rest, [&](const symbolic::Requirement &solved) {
      return std::ranges::find_first_of(symbols, SymbolsOfCondition(solved.condition)) != symbols.end();
    });
    if (related == rest.end()) break;
    notes += Given(locate(*related), related->condition.ToString());
    std::ranges::copy(SymbolsOfCondition(related->condition), std::back_inserter(symbols));
    rest.erase(related);
  }
  return notes;
}

Diagnostic RuledOut(const symbolic::Requirement &impossible, const symbolic::Facts &facts, Locate locate) {
  Demands others = ConflictAmong(facts.recorded());
  const size_t own =
    std::erase_if(others, [&](const symbolic::Requirement &other) { return other.origin == impossible.origin; });
  const Requirement requirement = locate(impossible);
  return {
    .message = fmt::format("{}: needs {}, which later nodes rule out{}", NodeTitle(requirement.op, requirement.where),
                           requirement.condition, own != 0 ? AllGiven(others, locate) : ""),
    .where = requirement.where};
}

std::optional<Diagnostic> Unsatisfiable(const Demands &solved, const symbolic::Facts &facts, Locate locate) {
  // A clash of bounds is found at the node that causes it.
  if (std::ranges::all_of(solved, symbolic::IsBound, &symbolic::Requirement::condition)) return std::nullopt;
  if (!symbolic::Contradictory(ConditionsOf(solved))) return std::nullopt;
  // Solving merges the conditions of several nodes, so the recorded ones name more of them.
  Demands conflict = ConflictAmong(facts.recorded());
  if (conflict.empty()) conflict = ConflictAmong(solved);
  if (conflict.empty()) return std::nullopt;
  const Requirement last = locate(conflict.back());
  conflict.pop_back();
  return Diagnostic{.message = fmt::format("{}: needs {}, which no input sizes can meet{}", Demander(last),
                                           SolvedAlone(last.condition), AllGiven(conflict, locate)),
                    .where = last.where};
}

std::vector<std::string> AdviceOnSizes(const Report &report, const symbolic::Bindings &sizes,
                                       absl::FunctionRef<std::string(Dim)> spell) {
  const Conditions requirements = ConditionsOf(report.requirements);
  Conditions further = ConditionsOf(report.recorded);
  std::erase_if(further, std::mem_fn(&Condition::depends_on_data));
  symbolic::Bindings by_symbol;
  std::map<std::string, std::string> given_as;
  for (const Conditions *conditions : {&requirements, &std::as_const(further)}) {
    for (const Dim symbol : symbolic::SymbolsOf(*conditions)) {
      const auto given = sizes.find(sizes.contains(spell(symbol)) ? spell(symbol) : symbol.ToString());
      if (given == sizes.end()) continue;
      by_symbol[symbol.ToString()] = given->second;
      given_as[symbol.ToString()] = given->first;
    }
  }
  const auto text = [&](const symbolic::Bindings &some) {
    return JoinText(some, " with ",
                    [&](const auto &size) { return fmt::format("{}={}", given_as.at(size.first), size.second); });
  };

  const symbolic::Mismatch mismatch = symbolic::Compare(by_symbol, requirements, further);
  std::vector<std::string> lines;
  for (const size_t i : std::span(mismatch.broken).first(std::min(mismatch.broken.size(), kMaxNotes))) {
    symbolic::Bindings at_fault;
    for (const Dim symbol : SymbolsOfCondition(requirements[i])) {
      if (const auto size = by_symbol.find(symbol.ToString()); size != by_symbol.end()) at_fault.insert(*size);
    }
    const Requirement &broken = report.requirements[i];
    lines.push_back(at_fault.empty() ? Given(broken, broken.condition.ToString()).substr(1)
                                     : fmt::format("{} breaks the requirement {} of {}", text(at_fault),
                                                   broken.condition, Demander(broken)));
  }
  if (!mismatch.nearest.empty())
    lines.push_back("the nearest sizes that work: " + JoinText(mismatch.nearest, ", or ", text));
  return lines;
}

}  // namespace mindspore::compiler
