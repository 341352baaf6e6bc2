#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <deque>
#include <span>
#include <variant>
#include <vector>

#include "ir/primitive.h"
#include "ir/tensor.h"

namespace mindspore::runtime {

/// Tensors that follow from weights alone. They are computed once, and again when a weight has changed.
class DerivedWeights {
 public:
  /// Throws if the op cannot be computed.
  tensor::TensorPtr Add(const PrimitivePtr &primitive, std::span<const ValuePtr> operands);
  bool Contains(const Value &value) const;

  bool AreStale() const;
  void Refresh();

 private:
  struct Derivation {
    PrimitivePtr primitive;
    /// A number stands for the result of that derivation.
    std::vector<std::variant<ValuePtr, size_t>> operands;
    /// It is gone if only later derivations needed it.
    std::weak_ptr<tensor::Tensor> result;
  };
  struct Source {
    Source(const tensor::Tensor *weight, uint64_t seen) : tensor(weight), version(seen) {}

    const tensor::Tensor *tensor;
    std::atomic<uint64_t> version;
  };

  std::vector<Derivation> derivations_;
  absl::flat_hash_map<const Value *, size_t> numbers_;
  std::deque<Source> sources_;
};

}  // namespace mindspore::runtime
