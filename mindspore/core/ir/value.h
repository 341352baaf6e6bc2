#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "ir/dtype/type.h"
#include "ir/value_base.h"

namespace mindspore {

/// A number, a bool or a string.
class Scalar : public Value {
 public:
  virtual TypeId type_id() const = 0;
  TypePtr type() const { return TypeIdToType(type_id()); }
};
using ScalarPtr = std::shared_ptr<Scalar>;

template <typename T, TypeId kId>
class Immediate final : public Scalar {
 public:
  explicit Immediate(T value) : value_(std::move(value)) {}

  const T &value() const { return value_; }
  TypeId type_id() const override { return kId; }
  std::string ToString() const override;

 private:
  T value_;
};

using BoolImm = Immediate<bool, kNumberTypeBool>;
using Int32Imm = Immediate<int32_t, kNumberTypeInt32>;
using Int64Imm = Immediate<int64_t, kNumberTypeInt64>;
using FP32Imm = Immediate<float, kNumberTypeFloat32>;
using FP64Imm = Immediate<double, kNumberTypeFloat64>;
using StringImm = Immediate<std::string, kObjectTypeString>;
using BoolImmPtr = std::shared_ptr<BoolImm>;
using Int32ImmPtr = std::shared_ptr<Int32Imm>;
using Int64ImmPtr = std::shared_ptr<Int64Imm>;
using FP32ImmPtr = std::shared_ptr<FP32Imm>;
using FP64ImmPtr = std::shared_ptr<FP64Imm>;
using StringImmPtr = std::shared_ptr<StringImm>;

extern template class Immediate<bool, kNumberTypeBool>;
extern template class Immediate<int32_t, kNumberTypeInt32>;
extern template class Immediate<int64_t, kNumberTypeInt64>;
extern template class Immediate<float, kNumberTypeFloat32>;
extern template class Immediate<double, kNumberTypeFloat64>;
extern template class Immediate<std::string, kObjectTypeString>;

class ValueSequence : public Value {
 public:
  const ValuePtrList &value() const { return elements_; }
  size_t size() const { return elements_.size(); }
  const ValuePtr &operator[](size_t i) const { return elements_.at(i); }
  std::string ToString() const override;

 protected:
  explicit ValueSequence(ValuePtrList elements);

 private:
  ValuePtrList elements_;
};
using ValueSequencePtr = std::shared_ptr<ValueSequence>;

class ValueTuple final : public ValueSequence {
 public:
  explicit ValueTuple(ValuePtrList elements) : ValueSequence(std::move(elements)) {}
};
using ValueTuplePtr = std::shared_ptr<ValueTuple>;

class ValueList final : public ValueSequence {
 public:
  explicit ValueList(ValuePtrList elements) : ValueSequence(std::move(elements)) {}
};
using ValueListPtr = std::shared_ptr<ValueList>;

/// Values by name, in the order given. Inference does not look into it.
class ValueDictionary final : public Value {
 public:
  using Entries = std::vector<std::pair<std::string, ValuePtr>>;

  /// Throws ValueError for a key that comes twice.
  explicit ValueDictionary(Entries entries);

  const Entries &value() const { return entries_; }
  size_t size() const { return entries_.size(); }
  /// Throws ValueError for an unknown key.
  const ValuePtr &operator[](const std::string &key) const;
  std::string ToString() const override;

 private:
  Entries entries_;
};
using ValueDictionaryPtr = std::shared_ptr<ValueDictionary>;

/// An optional operand that was left out.
class None final : public Value {
 public:
  std::string ToString() const override { return "None"; }
};

/// Stands for a value that is not known before the graph runs.
class ValueAny final : public Value {
 public:
  std::string ToString() const override { return "Any"; }
};
using AnyValue = ValueAny;

/// The state of the world before a graph's first side effect.
class UMonad final : public Value {
 public:
  std::string ToString() const override { return "U"; }
};

/// The same for input and output, which MindSpore orders apart from memory.
class IOMonad final : public Value {
 public:
  std::string ToString() const override { return "IO"; }
};

extern const ValuePtr kNone, kValueAny, kUMonad, kIOMonad;

namespace detail {

template <typename T>
constexpr bool kIsVector = false;
template <typename T>
constexpr bool kIsVector<std::vector<T>> = true;

// Each throws TypeError for a value of another kind.
bool BoolOf(const Value &value);
int64_t IntegerOf(const Value &value);
double RealOf(const Value &value);
const std::string &StringOf(const Value &value);
const ValuePtrList &ElementsOf(const Value &value);

}  // namespace detail

/// Wraps a bool, a number, an enumerator, a string or a vector of such. An `int` gives Int32, and a vector a tuple.
template <typename T>
ValuePtr MakeValue(const T &value) {
  if constexpr (std::convertible_to<T, ValuePtr>) {
    return value;
  } else if constexpr (std::same_as<T, bool>) {
    return std::make_shared<BoolImm>(value);
  } else if constexpr (std::same_as<T, int32_t>) {
    return std::make_shared<Int32Imm>(value);
  } else if constexpr (std::integral<T> || std::is_enum_v<T>) {
    return std::make_shared<Int64Imm>(static_cast<int64_t>(value));
  } else if constexpr (std::same_as<T, float>) {
    return std::make_shared<FP32Imm>(value);
  } else if constexpr (std::same_as<T, double>) {
    return std::make_shared<FP64Imm>(value);
  } else if constexpr (detail::kIsVector<T>) {
    ValuePtrList elements;
    elements.reserve(value.size());
    for (const typename T::value_type &element : value) elements.push_back(MakeValue(element));
    return std::make_shared<ValueTuple>(std::move(elements));
  } else {
    return std::make_shared<StringImm>(std::string(value));
  }
}

/// The inverse of `MakeValue`. Either width of integer or float will do; any other mismatch throws TypeError.
template <typename T>
T GetValue(const ValuePtr &value) {
  MS_EXCEPTION_IF_NULL(value);
  if constexpr (std::same_as<T, bool>) {
    return detail::BoolOf(*value);
  } else if constexpr (std::integral<T>) {
    const int64_t number = detail::IntegerOf(*value);
    if (!std::in_range<T>(number)) throw TypeError(value->ToString() + " does not fit the integer type asked for");
    return static_cast<T>(number);
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(GetValue<std::underlying_type_t<T>>(value));
  } else if constexpr (std::floating_point<T>) {
    return static_cast<T>(detail::RealOf(*value));
  } else if constexpr (detail::kIsVector<T>) {
    T elements;
    for (const ValuePtr &element : detail::ElementsOf(*value)) {
      elements.push_back(GetValue<typename T::value_type>(element));
    }
    return elements;
  } else if constexpr (std::convertible_to<T, ValuePtr>) {
    T object = value->cast<T>();
    if (object == nullptr) throw TypeError(value->ToString() + " is not of the class asked for");
    return object;
  } else {
    return detail::StringOf(*value);
  }
}

}  // namespace mindspore
