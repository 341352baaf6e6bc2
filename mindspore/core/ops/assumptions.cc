#include "ops/assumptions.h"

namespace mindspore::ops {
namespace {

bool IsWide(TypeId dtype) { return DTypeBits(dtype) == 64; }

bool Covers(symbolic::Interval outer, symbolic::Interval inner) { return outer.lo <= inner.lo && inner.hi <= outer.hi; }

}  // namespace

symbolic::Interval ExactRange(TypeId dtype) {
  if (dtype == kNumberTypeInt32) return {INT32_MIN, INT32_MAX};
  const int64_t limit = int64_t{1} << (dtype == kNumberTypeFloat32 ? 24 : dtype == kNumberTypeFloat64 ? 53 : 62);
  return {-limit, limit};
}

bool MayNotFit(Dim value, TypeId dtype, const symbolic::Facts &facts) {
  if (Covers(ExactRange(dtype), facts.Range(value))) return false;
  if (!IsWide(dtype)) return true;
  constexpr size_t kBitsOfAllSizes = 40;
  const size_t bits = kBitsOfAllSizes / std::max<size_t>(value.Symbols().size(), 1);
  return !Covers(ExactRange(dtype), facts.RangeForSizesUpTo(value, int64_t{1} << bits));
}

bool Assumptions::Admit(Dim value, TypeId dtype, const symbolic::Facts &facts) {
  if (value.is_static() || (value.is_symbol() && IsWide(dtype) && !kFloatTypes.contains(dtype))) return true;
  const auto is_late = [this](Dim symbol) { return late_symbols->contains(symbol); };
  const bool needs_data =
    value.depends_on_data() || (late_symbols != nullptr && std::ranges::any_of(value.Symbols(), is_late));
  const bool is_trusted = trust == Trust::kAll || (trust == Trust::kInputSizes && !needs_data);
  if (!is_trusted && MayNotFit(value, dtype, facts)) return false;
  if (needs_data) return true;
  if (seen_.emplace(value, dtype).second) entries_.push_back({value, dtype, origin});
  return true;
}

}  // namespace mindspore::ops
