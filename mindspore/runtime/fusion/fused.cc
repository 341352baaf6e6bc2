#include "runtime/fusion/fused.h"

namespace mindspore::runtime {

std::vector<tensor::TensorPtr> Fused::Constants() const {
  std::vector<tensor::TensorPtr> all;
  const auto add = [&all](const auto &part) {
    if constexpr (requires { part.epilogue; }) std::ranges::copy(part.epilogue.constants, std::back_inserter(all));
  };
  std::visit(add, work);
  if (const auto *products = std::get_if<fused::Products>(&work)) std::ranges::for_each(products->each, add);
  return all;
}

}  // namespace mindspore::runtime
