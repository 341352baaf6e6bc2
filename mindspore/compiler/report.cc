#include "compiler/report.h"

#include <algorithm>

#include "abstract/containers.h"

namespace mindspore::compiler {

void Coverage::Count(const AbstractBasePtr &value) {
  if (value == nullptr) {
    ++unknown_values;
  } else if (const auto *tensor = value->as<abstract::AbstractTensor>()) {
    const bool known = tensor->has_rank() && tensor->dtype() != kTypeUnknown;
    ++(tensor->is_exact() ? exact_values : known ? inexact_values : unknown_values);
  } else if (const auto *container = value->as<abstract::AbstractContainer>()) {
    ++(container->is_exact() ? exact_values : container->dtype() != kTypeUnknown ? inexact_values : unknown_values);
  }
}

bool Report::ok() const { return std::ranges::none_of(diagnostics, &Diagnostic::is_error); }

void Report::ThrowIfFaulty() const {
  const auto first = std::ranges::find_if(diagnostics, &Diagnostic::is_error);
  if (first == diagnostics.end()) return;
  std::string text;
  for (const Diagnostic &diagnostic : diagnostics) {
    if (diagnostic.is_error()) text += (text.empty() ? "" : "\n") + diagnostic.message;
  }
  if (first->kind == Diagnostic::Kind::kTypeError) throw TypeError(text);
  throw ValueError(text);
}

}  // namespace mindspore::compiler
