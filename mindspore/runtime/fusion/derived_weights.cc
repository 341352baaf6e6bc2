#include "runtime/fusion/derived_weights.h"

#include "kernels/copy.h"
#include "kernels/eager.h"

namespace mindspore::runtime {

tensor::TensorPtr DerivedWeights::Add(const PrimitivePtr &primitive, std::span<const ValuePtr> operands) {
  tensor::TensorPtr result = kernels::Evaluate(*primitive, {operands.begin(), operands.end()})[0].ToTensor();
  Derivation derivation{.primitive = primitive, .result = result};
  for (const ValuePtr &operand : operands) {
    if (Contains(*operand)) {
      derivation.operands.emplace_back(numbers_.at(operand.get()));
      continue;
    }
    derivation.operands.emplace_back(operand);
    if (const auto *source = operand->as<tensor::Tensor>()) sources_.emplace_back(source, source->version());
  }
  numbers_[result.get()] = derivations_.size();
  derivations_.push_back(std::move(derivation));
  return result;
}

bool DerivedWeights::Contains(const Value &value) const {
  const auto found = numbers_.find(&value);
  return found != numbers_.end() && !derivations_[found->second].result.expired();
}

bool DerivedWeights::AreStale() const {
  return std::ranges::any_of(sources_, [](const Source &source) { return source.tensor->version() != source.version; });
}

void DerivedWeights::Refresh() {
  if (!AreStale()) return;
  std::vector<kernels::Array> values;
  values.reserve(derivations_.size());
  for (const Derivation &derivation : derivations_) {
    std::vector<kernels::Operand> operands;
    for (const auto &operand : derivation.operands) {
      const size_t *number = std::get_if<size_t>(&operand);
      operands.push_back(number != nullptr ? kernels::Operand(values[*number])
                                           : kernels::Operand(std::get<ValuePtr>(operand)));
    }
    values.push_back(kernels::Evaluate(*derivation.primitive, operands)[0]);
    if (const tensor::TensorPtr result = derivation.result.lock()) {
      // Asking for a writable pointer tells packed copies that they are stale.
      result->data_c();
      kernels::Copy(values.back(), kernels::Array::FromTensor(result));
    }
  }
  for (Source &source : sources_) source.version = source.tensor->version();
}

}  // namespace mindspore::runtime
