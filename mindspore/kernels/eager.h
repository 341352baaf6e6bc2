#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/registry.h"

namespace mindspore::kernels {

/// An array, or a value such as a tensor, an integer, a tuple of integers, a dtype or `kNone`.
struct Operand {
  Operand(Array given) : array(std::move(given)) {}  // NOLINT(google-explicit-constructor)
  template <std::derived_from<Value> T>
  Operand(const std::shared_ptr<T> &given) : Operand(FromValue(given)) {}  // NOLINT(google-explicit-constructor)

  /// Exactly one of the two is set.
  std::optional<Array> array;
  AbstractBasePtr value;

 private:
  Operand() = default;
  static Operand FromValue(const ValuePtr &given);
};

struct EagerOptions {
  /// Write result `i` over operand `i`. The op must allow that, and the two must agree in dtype and shape.
  bool in_place = false;
  std::string device{kPortable};
  std::shared_ptr<Environment> environment;
};

/// Computes one op now, and gives all its results. Throws as `Infer` does, and ValueError for values that it cannot
/// take.
std::vector<Array> Evaluate(const Primitive &primitive, const std::vector<Operand> &operands,
                            const EagerOptions &options = {});

/// The same for the op with this name or synonym.
std::vector<Array> Evaluate(std::string_view op, const std::vector<Operand> &operands, const AttrMap &attrs = {},
                            const EagerOptions &options = {});

}  // namespace mindspore::kernels
