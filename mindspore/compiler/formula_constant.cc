#include "compiler/formula_constant.h"

#include "kernels/scalar_types.h"

namespace mindspore::compiler {

bool FollowsFromSizes(const abstract::AbstractTensor &type) {
  return type.contents() != nullptr &&
         std::ranges::none_of(*type.contents(), &Dim::depends_on_data, &abstract::Element::numerator);
}

bool HasFormulaContents(const abstract::AbstractTensor &type) {
  const auto tells_all = [](const abstract::Element &element) {
    return element.is_exact() && !element.numerator.range().Contains(0);
  };
  return FollowsFromSizes(type) &&
         (!kFloatTypes.contains(type.dtype()) || std::ranges::all_of(*type.contents(), tells_all));
}

kernels::Array ArrayFor(const abstract::AbstractTensor &type) {
  return kernels::Array(type.dtype(), type.shape()->shape());
}

void Materialize(const abstract::Contents &contents, absl::FunctionRef<int64_t(Dim)> evaluate,
                 const kernels::Array &array) {
  kernels::VisitNumber<bool>(array.dtype(), [&]<typename T> {
    std::ranges::transform(contents, array.data<T>(), [&](const abstract::Element &element) {
      const int64_t numerator = element.is_static() ? element.numerator.value() : evaluate(element.numerator);
      if (element.denominator == 1) return static_cast<T>(numerator);
      return static_cast<T>(static_cast<double>(numerator) / static_cast<double>(element.denominator));
    });
  });
}

}  // namespace mindspore::compiler
