#include "ops/extremes/tracker.h"

#include <algorithm>

#include "ops/element_math.h"
#include "ops/registry.h"

namespace mindspore::ops {
namespace {

using abstract::AbstractTensor;
using Kind = TrackingStep::Kind;

struct Handling {
  Kind kind = Kind::kMove;
  MaybeExtremes (*apply)(Tracked &) = nullptr;
  IndexCheck check = nullptr;
  size_t indices = 0;
};

const absl::flat_hash_map<const OpDef *, Handling> &Handlings() {
  static const auto kHandlings = [] {
    absl::flat_hash_map<const OpDef *, Handling> handlings;
    for (const std::vector<TrackingStep> &steps : {ArithmeticSteps(), MovementSteps()}) {
      for (const TrackingStep &step : steps) {
        for (const std::string_view name : step.ops) handlings[FindOp(name)] = {step.kind, step.apply};
      }
    }
    for (const IndexUser &user : IndexChecks()) {
      Handling &handling = handlings[FindOp(user.op)];
      handling.check = user.check;
      handling.indices = user.indices;
    }
    return handlings;
  }();
  return kHandlings;
}

bool IsIndexType(TypeId dtype) { return dtype == kNumberTypeInt64 || dtype == kNumberTypeInt32; }

/// Positions pass through floats, and masks of ones through bools.
bool IsTracked(TypeId dtype) {
  return IsIndexType(dtype) || dtype == kNumberTypeFloat32 || dtype == kNumberTypeFloat64 || dtype == kNumberTypeBool;
}

/// A quick test that spares nearly all nodes any further work.
bool MayHaveExtremes(const AbstractBasePtr &value) {
  const auto *tensor = value->as<AbstractTensor>();
  if (tensor == nullptr) return true;
  return tensor->extremes() != nullptr || tensor->contents() != nullptr ||
         (tensor->value() != nullptr && IsIndexType(tensor->dtype()));
}

bool IsWorthTrying(Kind kind, std::span<const AbstractBasePtr> operands, TypeId dtype) {
  if (kind == Kind::kMove) return MayHaveExtremes(operands[0]);
  if (kind == Kind::kMix) return IsIndexType(dtype) && std::ranges::any_of(operands, MayHaveExtremes);
  return kind == Kind::kSource || std::ranges::all_of(operands, MayHaveExtremes);
}

bool FitsFloat(const abstract::Reach &reach, TypeId dtype, const symbolic::Facts &facts) {
  // A float that holds two neighbouring whole numbers holds all those nearer to zero.
  const auto fits = [&](Dim value) { return Represents(dtype, {value}, facts); };
  return fits(reach.low) &&
         (reach.low == reach.high || (fits(reach.high) && fits(reach.low + 1) && fits(reach.high - 1)));
}

}  // namespace

MaybeExtremes Tracked::Of(size_t i) {
  MaybeExtremes whole = OfRows(i);
  if (!whole) return whole;
  for (const std::optional<abstract::Reach> &column : whole->columns) {
    if (column) whole->reach = {Min(whole->reach.low, column->low), Max(whole->reach.high, column->high)};
  }
  return whole;
}

MaybeExtremes Tracked::OfRows(size_t i) {
  if (!Has(i) || !HasRank(i) || !IsTracked(DType(i))) return std::nullopt;
  const AbstractTensor &tensor = Tensor(i);
  if (const Extremes *known = tensor.extremes()) {
    return known->context.get() == context_ ? MaybeExtremes(*known) : std::nullopt;
  }
  if (tensor.contents() != nullptr || tensor.value() == nullptr) return Extremes::OfElements(tensor);
  const auto [entry, is_new] = constants_.try_emplace(tensor.value());
  if (is_new) entry->second = Extremes::OfElements(tensor);
  return entry->second;
}

MaybeExtremes Tracked::Spread(size_t i) {
  const MaybeExtremes own = Of(i);
  return own ? MaybeExtremes(own->Repeated(Dims(i), result_.dims(), facts())) : std::nullopt;
}

std::optional<Dim> Tracked::Whole(size_t i) const {
  const Contents *contents = Has(i) ? Tensor(i).contents() : nullptr;
  if (contents == nullptr || contents->size() != 1 || contents->front().denominator != 1) return std::nullopt;
  const Dim value = Simplify(contents->front().numerator);
  return value.depends_on_data() ? std::nullopt : std::optional(value);
}

bool IndexTracker::Fits(const abstract::Reach &reach, TypeId dtype, const symbolic::Facts &facts) {
  if (kFloatTypes.contains(dtype)) return FitsFloat(reach, dtype, facts);
  return std::ranges::all_of(std::array{reach.low, reach.high}, [&](Dim value) {
    if (value.is_static() || dtype != kNumberTypeInt64) return Represents(dtype, {value}, facts);
    const auto [entry, is_new] = fits_int64_.try_emplace(value);
    if (is_new) entry->second = Represents(dtype, {value}, symbolic::Facts());
    return entry->second;
  });
}

AbstractBasePtr IndexTracker::Follow(const BoundOp &op, std::span<const AbstractBasePtr> operands,
                                     AbstractBasePtr result, Scope &scope) {
  const auto *tensor = result->as<AbstractTensor>();
  // Of an op with several results, only the indices are checked.
  const auto *several = tensor == nullptr ? result->as<abstract::AbstractTuple>() : nullptr;
  if (several != nullptr && several->size() != 0) tensor = (*several)[0]->as<AbstractTensor>();
  if (tensor == nullptr || tensor->contents() != nullptr || !tensor->has_rank()) return result;
  const auto found = Handlings().find(&op.def());
  if (found == Handlings().end()) return result;
  const auto &[kind, apply, check, indices] = found->second;
  const bool checks = check != nullptr && indices < operands.size() && MayHaveExtremes(operands[indices]);
  const bool applies = apply != nullptr && several == nullptr && IsWorthTrying(kind, operands, tensor->dtype()) &&
                       IsTracked(tensor->dtype());
  if (!checks && !applies) return result;

  Tracked tracked(op, operands, scope, *tensor, constants_);
  try {
    if (checks) check(tracked);
    MaybeExtremes extremes = applies && tensor->is_exact() ? apply(tracked) : std::nullopt;
    if (!extremes || extremes->reach.low.depends_on_data() || extremes->reach.high.depends_on_data()) return result;
    const bool computed = kind == Kind::kSource || kind == Kind::kCompute;
    if (computed && !Fits(extremes->reach, tensor->dtype(), *scope.facts)) return result;
    extremes->context = scope.context;
    auto marked = std::make_shared<AbstractTensor>(*tensor);
    marked->set_extremes(std::make_shared<Extremes>(std::move(*extremes)));
    return marked;
  } catch (const OverflowError &) {
    return result;  // Tensor arithmetic may wrap around, so this is no fault.
  }
}

}  // namespace mindspore::ops
