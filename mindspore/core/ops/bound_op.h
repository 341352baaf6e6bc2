#pragma once

#include <absl/container/inlined_vector.h>

#include <span>
#include <string_view>

#include "ir/primitive.h"
#include "ops/op_def.h"

namespace mindspore::ops {

using IntVector = absl::InlinedVector<int64_t, 6>;

/// A primitive whose attributes have been checked against its declaration, with the defaults filled in.
class BoundOp {
 public:
  /// Throws ValueError for an attribute that is missing, of the wrong type or not among its choices.
  BoundOp(const Primitive &primitive, const OpDef &def);

  const OpDef &def() const { return *def_; }
  TypeSet excluded_dtypes() const { return excluded_dtypes_; }
  size_t result_count() const { return result_count_; }
  /// Whether the results are variadic and the primitive does not say how many, so that the rule may.
  bool leaves_count_open() const { return leaves_count_open_; }
  /// Whether the results come as a tuple.
  bool gives_tuple() const { return result_count_ != 1 || def_->results[0].arity == Arity::kVariadic; }

  /// Whether the op declares the attribute, and it is set or has a default.
  bool HasAttr(std::string_view name) const;
  template <typename T>
  T Attr(std::string_view name) const {
    return GetValue<T>(Find(name).value);
  }
  std::string_view StringAttr(std::string_view name) const { return detail::StringOf(*Find(name).value); }
  std::span<const int64_t> IntsAttr(std::string_view name) const { return Find(name).ints; }

 private:
  struct Slot {
    ValuePtr value;
    IntVector ints;
  };

  const Slot &Find(std::string_view name) const;

  const OpDef *def_;
  TypeSet excluded_dtypes_;
  size_t result_count_ = 0;
  bool leaves_count_open_;
  /// In the order of the declaration.
  std::vector<Slot> slots_;
};

}  // namespace mindspore::ops
