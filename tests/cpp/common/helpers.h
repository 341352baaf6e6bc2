#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>

#include "abstract/type_spec.h"
#include "common/common_test.h"

/// Expects `statement` to throw an `error` whose message contains `text`.
#define EXPECT_FAILS(statement, error, text) \
  EXPECT_THAT([&] { (void)(statement); }, testing::ThrowsMessage<error>(testing::HasSubstr(text)))

namespace mindspore {

/// A fixture in which types are written as specs over shared symbols.
class SymbolicTest : public UT::Common {
 protected:
  Dim Size(std::string_view name) const { return context->Symbol(name); }
  AbstractBasePtr Spec(std::string_view spec) const { return abstract::ParseTypeSpec(spec, *context); }

  symbolic::ContextPtr context = symbolic::Context::Create();
};

inline AbstractBasePtr TupleOf(AbstractBasePtrList items) {
  return std::make_shared<abstract::AbstractTuple>(std::move(items));
}

inline DimSpan DimsOf(const AbstractBasePtr &tensor) { return tensor->as<abstract::AbstractTensor>()->dims(); }

}  // namespace mindspore
