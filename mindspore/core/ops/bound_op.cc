#include "ops/bound_op.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/primitive_c.h"
#include "ops/refused_dtypes.h"
#include "utils/text.h"

namespace mindspore::ops {
namespace {

constexpr int64_t kMaxResults = 1 << 20;

void CheckKind(const AttrDef &attr, const ValuePtr &value, IntVector &ints) {
  switch (attr.kind) {
    case AttrDef::Kind::kBool:
      GetValue<bool>(value);
      break;
    case AttrDef::Kind::kInt:
      GetValue<int64_t>(value);
      break;
    case AttrDef::Kind::kFloat:
      GetValue<float>(value);
      break;
    case AttrDef::Kind::kString:
      if (const std::string &text = detail::StringOf(*value);
          !attr.choices.empty() && std::ranges::find(attr.choices, text) == attr.choices.end()) {
        throw TypeError(fmt::format("expected one of {}, got {}", fmt::join(attr.choices, ", "), value->ToString()));
      }
      break;
    case AttrDef::Kind::kInts:
      for (const ValuePtr &element : detail::ElementsOf(*value)) ints.push_back(GetValue<int64_t>(element));
      break;
    case AttrDef::Kind::kIntRows:
      GetValue<std::vector<std::vector<int64_t>>>(value);
      break;
    case AttrDef::Kind::kFloats:
      GetValue<std::vector<float>>(value);
      break;
    case AttrDef::Kind::kStrings:
      GetValue<std::vector<std::string>>(value);
      break;
    case AttrDef::Kind::kTensor:
      GetValue<tensor::TensorPtr>(value);
      break;
  }
}

size_t CountResults(const Primitive &primitive, const OpDef &def) {
  const int64_t least = std::ranges::count(def.results, Arity::kOne, &Port::arity);
  const bool variadic = def.results.back().arity == Arity::kVariadic;
  const int64_t most = variadic ? kMaxResults : std::ssize(def.results);
  if (least == most) return least;
  const ValuePtr asked = primitive.GetAttr(kResultCount);
  const int64_t count = asked != nullptr ? GetValue<int64_t>(asked) : std::max<int64_t>(least, 1);
  if (count < std::max<int64_t>(least, 1) || count > most) {
    throw ValueError(fmt::format("cannot give {} results", count));
  }
  return count;
}

}  // namespace

BoundOp::BoundOp(const Primitive &primitive, const OpDef &def)
    : def_(&def),
      result_count_(CountResults(primitive, def)),
      leaves_count_open_(def.results.back().arity == Arity::kVariadic && !primitive.HasAttr(kResultCount)),
      slots_(def.attrs.size()) {
  if (const auto *bound = primitive.as<PrimitiveC>()) excluded_dtypes_ = bound->excluded_dtypes();
  for (size_t i = 0; i < slots_.size(); ++i) {
    const AttrDef &attr = def.attrs[i];
    Slot &slot = slots_[i];
    slot.value = primitive.GetAttr(attr.name);
    if (slot.value == nullptr) slot.value = attr.default_value;
    if (slot.value == nullptr && attr.required) throw ValueError(fmt::format("the attribute {} is missing", attr.name));
    try {
      if (slot.value != nullptr) CheckKind(attr, slot.value, slot.ints);
    } catch (const TypeError &error) {
      throw ValueError(fmt::format("the attribute {} is wrong: {}", attr.name, error.what()));
    }
  }
  if (ValuePtr refused = primitive.GetAttr(kRefusedDTypes)) {
    const auto pairs = GetValue<std::vector<int64_t>>(refused);
    slots_.push_back({std::move(refused), {pairs.begin(), pairs.end()}});
  }
}

bool BoundOp::HasAttr(std::string_view name) const {
  if (name == kRefusedDTypes) return slots_.size() > def_->attrs.size();
  const AttrDef *attr = def_->FindAttr(name);
  return attr != nullptr && slots_[attr - def_->attrs.data()].value != nullptr;
}

const BoundOp::Slot &BoundOp::Find(std::string_view name) const {
  const AttrDef *attr = def_->FindAttr(name);
  const Slot *slot = attr != nullptr ? &slots_[attr - def_->attrs.data()] : nullptr;
  if (slot == nullptr && HasAttr(name)) return slots_.back();
  if (slot == nullptr || slot->value == nullptr) throw ValueError(fmt::format("the attribute {} is missing", name));
  return *slot;
}

}  // namespace mindspore::ops
