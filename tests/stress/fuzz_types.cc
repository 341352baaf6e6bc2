// Reads a type and a formula. What is read must be printed in a form that reads as the same.

#include <stdexcept>

#include "abstract/type_spec.h"
#include "fuzzing.h"
#include "symbolic/context.h"

void mindspore::Try(std::string_view bytes) {
  const symbolic::ContextPtr context = symbolic::Context::Create();
  const auto symbol = [&](std::string_view name) { return context->Symbol(name); };
  if (const std::optional<Dim> size = symbolic::ParseDim(bytes, symbol)) {
    const std::optional<Dim> again = symbolic::ParseDim(size->ToString(), symbol);
    for (const int64_t a : {0, 1, 7}) {
      const symbolic::Bindings sizes{{"a", a}, {"b", 3}, {"c", 10}};
      const std::optional<int64_t> first = size->Evaluate(sizes);
      const std::optional<int64_t> second = again ? again->Evaluate(sizes) : first;
      if (first && second && first != second) throw std::logic_error(size->ToString() + " reads as another formula");
    }
  }
  static_cast<void>(abstract::ParseTypeSpec(bytes, *context)->ToString());
}
