#include "symbolic/condition.h"

#include <algorithm>

namespace mindspore::symbolic {

std::optional<Relation::Kind> RelationNamed(std::string_view sign) {
  if (sign == "==") return Relation::Kind::kZero;
  if (sign == "!=") return Relation::Kind::kNonZero;
  return sign == ">=" ? std::optional(Relation::Kind::kNonNegative) : std::nullopt;
}

bool Condition::depends_on_data() const {
  return std::ranges::any_of(alternatives, &Dim::depends_on_data, &Relation::difference);
}

std::optional<bool> Condition::Evaluate(const Bindings &bindings) const {
  std::optional<bool> answer = false;
  for (const Relation &relation : alternatives) {
    const std::optional<int64_t> value = relation.difference.Evaluate(bindings);
    if (!value) {
      answer = std::nullopt;
    } else if (relation.HoldsFor(*value)) {
      return true;
    }
  }
  return answer;
}

}  // namespace mindspore::symbolic
