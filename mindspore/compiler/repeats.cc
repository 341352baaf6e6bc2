#include "compiler/repeats.h"

#include <bit>

#include "abstract/abstract_value.h"

namespace mindspore::compiler {
namespace {

/// The constant that the rule of `def` might read beyond its type. That of a layer never reads a weight of floats.
const tensor::Tensor *ReadableValue(const abstract::AbstractTensor &type, const ops::OpDef &def) {
  using enum ops::Flops::Formula;
  const bool is_layer =
    def.kind == ops::OpKind::kElementwise || def.flops.formula == kMatrixProduct || def.flops.formula == kConvolution;
  return type.contents() != nullptr || (is_layer && kFloatTypes.contains(type.dtype())) ? nullptr : type.value().get();
}

bool AreAlike(const AbstractBasePtr &first, const AbstractBasePtr &second, const ops::OpDef &def) {
  if (first == second) return true;
  const auto *a = first->as<abstract::AbstractTensor>();
  const auto *b = second->as<abstract::AbstractTensor>();
  if (a == nullptr || b == nullptr) return false;
  const bool same_contents = a->contents() != nullptr && b->contents() != nullptr ? *a->contents() == *b->contents()
                                                                                  : a->contents() == b->contents();
  return a->dtype() == b->dtype() && a->has_rank() == b->has_rank() && std::ranges::equal(a->dims(), b->dims()) &&
         same_contents && a->extremes() == b->extremes() && ReadableValue(*a, def) == ReadableValue(*b, def);
}

}  // namespace

void Repeats::Reserve(size_t nodes) {
  constexpr size_t kMaxPlaces = 2048;
  places_.assign(std::bit_ceil(std::clamp<size_t>(nodes, 2, kMaxPlaces)), {});
}

Repeats::Place *Repeats::PlaceOf(const CNode &node, const ops::OpDef &def) {
  if (places_.empty()) return nullptr;
  auto hash = reinterpret_cast<uint64_t>(node.primitive());
  const auto mix = [&hash](uint64_t word) { hash = (std::rotl(hash, 23) ^ word) * 0x9E3779B97F4A7C15; };
  for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) {
    const auto *type = operand->abstract()->as<abstract::AbstractTensor>();
    if (type == nullptr && !operand->abstract()->isa<abstract::AbstractNone>()) return nullptr;
    if (type == nullptr) continue;
    if (ReadableValue(*type, def) != nullptr) mix(reinterpret_cast<uint64_t>(type->value().get()));
    mix(type->dtype());
    for (const Dim size : type->dims()) mix(size.value());
    if (type->contents() == nullptr) continue;
    for (const abstract::Element &element : *type->contents()) mix(element.numerator.value());
  }
  return &places_[hash >> (64 - std::countr_zero(places_.size()))];
}

bool Repeats::IsRepeat(const CNode &node, const ops::OpDef &def, const Place &place, size_t version) {
  const auto alike = [&def](const AnfNodePtr &a, const AnfNodePtr &b) {
    return a == b || AreAlike(a->abstract(), b->abstract(), def);
  };
  return place.node != nullptr && place.version == version && place.node->primitive() == node.primitive() &&
         std::ranges::equal(std::span(place.node->inputs()).subspan(1), std::span(node.inputs()).subspan(1), alike);
}

}  // namespace mindspore::compiler
