#include "ir/value.h"

#include <algorithm>
#include <set>

#include "utils/text.h"

namespace mindspore {
namespace {

[[noreturn]] void ThrowNot(std::string_view expected, const Value &value) {
  throw TypeError(fmt::format("expected {}, got {}", expected, value.ToString()));
}

}  // namespace

template <typename T, TypeId kId>
std::string Immediate<T, kId>::ToString() const {
  if constexpr (std::same_as<T, std::string>) {
    return "'" + Escaped(value_) + "'";
  } else {
    return fmt::format("{}", value_);
  }
}

template class Immediate<bool, kNumberTypeBool>;
template class Immediate<int32_t, kNumberTypeInt32>;
template class Immediate<int64_t, kNumberTypeInt64>;
template class Immediate<float, kNumberTypeFloat32>;
template class Immediate<double, kNumberTypeFloat64>;
template class Immediate<std::string, kObjectTypeString>;

ValueSequence::ValueSequence(ValuePtrList elements) : elements_(std::move(elements)) {
  for (const ValuePtr &element : elements_) MS_EXCEPTION_IF_NULL(element);
}

std::string ValueSequence::ToString() const {
  const std::string items = JoinText(elements_, ", ", [](const ValuePtr &element) { return element->ToString(); });
  return isa<ValueList>() ? "[" + items + "]" : "(" + items + ")";
}

ValueDictionary::ValueDictionary(Entries entries) : entries_(std::move(entries)) {
  std::set<std::string_view> keys;
  for (const auto &[key, value] : entries_) {
    MS_EXCEPTION_IF_NULL(value);
    if (!keys.insert(key).second) throw ValueError(fmt::format("the key '{}' comes twice", Escaped(key)));
  }
}

const ValuePtr &ValueDictionary::operator[](const std::string &key) const {
  const auto found = std::ranges::find(entries_, key, &Entries::value_type::first);
  if (found == entries_.end()) throw ValueError(fmt::format("there is no key '{}'", Escaped(key)));
  return found->second;
}

std::string ValueDictionary::ToString() const {
  const auto spell = [](const Entries::value_type &entry) {
    return fmt::format("'{}': {}", Escaped(entry.first), entry.second->ToString());
  };
  return "{" + JoinText(entries_, ", ", spell) + "}";
}

const ValuePtr kNone = std::make_shared<None>();
const ValuePtr kValueAny = std::make_shared<ValueAny>();
const ValuePtr kUMonad = std::make_shared<UMonad>();
const ValuePtr kIOMonad = std::make_shared<IOMonad>();

namespace detail {

bool BoolOf(const Value &value) {
  if (const auto *flag = value.as<BoolImm>()) return flag->value();
  ThrowNot("a bool", value);
}

int64_t IntegerOf(const Value &value) {
  if (const auto *wide = value.as<Int64Imm>()) return wide->value();
  if (const auto *narrow = value.as<Int32Imm>()) return narrow->value();
  ThrowNot("an integer", value);
}

double RealOf(const Value &value) {
  if (const auto *narrow = value.as<FP32Imm>()) return narrow->value();
  if (const auto *wide = value.as<FP64Imm>()) return wide->value();
  ThrowNot("a float", value);
}

const std::string &StringOf(const Value &value) {
  if (const auto *text = value.as<StringImm>()) return text->value();
  ThrowNot("a string", value);
}

const ValuePtrList &ElementsOf(const Value &value) {
  if (const auto *tuple = value.as<ValueTuple>()) return tuple->value();
  if (const auto *list = value.as<ValueList>()) return list->value();
  ThrowNot("a tuple or a list", value);
}

}  // namespace detail
}  // namespace mindspore
