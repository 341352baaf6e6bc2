#include "compiler/why.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/check.h"
#include "compiler/size_sources.h"
#include "ir/func_graph.h"
#include "ops/registry.h"
#include "utils/text.h"

namespace mindspore::compiler {
namespace {

using abstract::AbstractTensor;

constexpr size_t kMaxReasons = 24;
constexpr size_t kMaxOperandNotes = 3;

std::string Title(const AnfNode &value) {
  if (const CNode *node = ProducerOf(value)) {
    return NodeTitle(node->primitive() != nullptr ? node->primitive()->written_name() : "call", node->Where());
  }
  if (value.is_value_node()) return "a constant";
  return NodeTitle(IsStored(value) ? "the weight" : "the input", value.fullname_with_scope());
}

Reason Because(std::string subject, const AnfNode &value, std::string_view detail) {
  return {std::move(subject), Title(value) + std::string(detail), value.is_cnode() ? value.Where() : ""};
}

bool IsKnown(const AnfNode *value) {
  const AbstractTensor &tensor = *TensorTypeOf(*value);
  return tensor.has_rank() && tensor.dtype() != kTypeUnknown;
}

/// Whether `value` is like a list of sizes, and so would have known elements if nothing had lost them.
bool LacksElements(const AnfNode *value) {
  const AbstractTensor &tensor = *TensorTypeOf(*value);
  if (tensor.contents() != nullptr || !tensor.has_rank() || tensor.dims().size() > 1) return false;
  const Dim count = symbolic::Product(tensor.dims());
  return count.is_static() && abstract::TracksContents(tensor.dtype(), count.value());
}

/// The first operand of `value`'s producer that `is_wanted`, or null.
template <typename Predicate>
const AnfNode *FindOperand(const AnfNode &value, Predicate is_wanted) {
  const CNode *node = ProducerOf(value);
  if (node == nullptr) return nullptr;
  const std::vector<const AnfNode *> operands = TensorOperandsOf(*node);
  const auto found = std::ranges::find_if(operands, is_wanted);
  return found != operands.end() ? *found : nullptr;
}

template <typename Predicate>
const AnfNode &Earliest(const AnfNode &value, Predicate is_wanted) {
  const AnfNode *earliest = &value;
  while (const AnfNode *earlier = FindOperand(*earliest, is_wanted)) earliest = earlier;
  return *earliest;
}

bool HasSubgraph(const CNode &node) { return std::ranges::any_of(node.inputs(), IsValueNode<FuncGraph>); }

void ExplainUnknownElements(const AnfNode &value, std::vector<Reason> &reasons) {
  const AnfNode &first = Earliest(value, LacksElements);
  const bool from_data = FindOperand(first, [](const AnfNode *x) { return TensorTypeOf(*x)->contents() == nullptr; });
  reasons.push_back(Because("values", first,
                            !first.is_cnode() ? " has them only when the model runs"
                            : from_data       ? " computes them from data"
                                              : " computes them in a way that no formula follows exactly"));
}

void ExplainUnknownType(const AnfNode &value, std::vector<Reason> &reasons) {
  const AnfNode &first = Earliest(value, std::not_fn(IsKnown));
  const CNode *node = ProducerOf(first);
  const AbstractTensor *type = TensorTypeOf(first);
  const bool has_dtype = type != nullptr && type->dtype() != kTypeUnknown;
  const std::string subject = has_dtype ? "rank" : "type";
  if (first.is_value_node()) return reasons.push_back({subject, "a node that cannot be read: see the errors", ""});
  if (node == nullptr) return reasons.push_back(Because(subject, first, " does not declare it"));
  if (node->primitive() != nullptr && ops::FindOp(node->primitive()->name()) == nullptr) {
    return reasons.push_back(Because(subject, first, " has no rule"));
  }
  if (!has_dtype) return reasons.push_back(Because(subject, first, " is at fault, or holds a node that is unknown"));
  reasons.push_back(Because(subject, first, HasSubgraph(*node) ? " may give several" : " loses it"));
  if (const AnfNode *sizes = FindOperand(first, LacksElements)) ExplainUnknownElements(*sizes, reasons);
}

/// For a fresh symbol that no operand has.
void ExplainLoss(const SizePlace &place, const CNode &node, std::vector<Reason> &reasons) {
  const auto lost = [&](std::string_view how) {
    reasons.push_back(Because(place.size().ToString(), *place.value, fmt::format(" loses it: {}", how)));
  };
  if (const AnfNode *unknown = FindOperand(node, std::not_fn(IsKnown))) {
    lost("an operand has no known rank");
    ExplainUnknownType(*unknown, reasons);
  } else if (HasSubgraph(node)) {
    lost("it depends on the path that the data takes");
  } else if (const AnfNode *sizes = FindOperand(node, LacksElements)) {
    lost("the values of an operand are unknown");
    ExplainUnknownElements(*sizes, reasons);
  } else {
    lost("the sizes of the operands do not determine it");
  }
}

/// What a node made a size of, such as `, from H and the weight 'w'`.
std::string Ingredients(const std::vector<SizePlace> &sources) {
  constexpr size_t kMaxShown = 4;
  std::vector<std::string> parts;
  for (const SizePlace &source : sources) {
    const bool by_name = IsStored(*source.value) && (sources.size() == 1 || !source.is_element);
    std::string part = by_name ? Title(*source.value) : source.size().ToString();
    if (parts.size() < kMaxShown && std::ranges::find(parts, part) == parts.end()) parts.push_back(std::move(part));
  }
  return parts.empty() ? "" : fmt::format(", from {}", fmt::join(parts, " and "));
}

std::string LeafDetail(const SizePlace &place) {
  return fmt::format(", {} {}", place.is_element ? "element" : "axis", place.index);
}

std::vector<Reason> ExplainAxis(const SizePlace &axis) {
  std::vector<Reason> reasons;
  absl::flat_hash_set<SizePlace> seen;
  std::vector<SizePlace> pending = {axis};
  while (!pending.empty()) {
    const SizePlace place = OriginOf(pending.back());
    pending.pop_back();
    if (!seen.insert(place).second) continue;
    if (reasons.size() >= kMaxReasons) {
      reasons.push_back({"...", "and earlier nodes", ""});
      break;
    }
    const Dim size = place.size();
    const CNode *node = ProducerOf(*place.value);
    const std::vector<SizePlace> sources = SourcesOf(place);
    const auto is_lost = [](const SizePlace &source) { return source.size().depends_on_data(); };
    if (node != nullptr && size.depends_on_data() && std::ranges::none_of(sources, is_lost)) {
      ExplainLoss(place, *node, reasons);
      continue;
    }
    reasons.push_back(
      Because(size.ToString(), *place.value, node != nullptr ? Ingredients(sources) : LeafDetail(place)));
    // The numbers in a formula are plain from it, so only its symbols are followed.
    std::copy_if(sources.rbegin(), sources.rend(), std::back_inserter(pending), [&](const SizePlace &source) {
      return !IsStored(*source.value) && source.size().is_static() == size.is_static();
    });
  }
  return reasons;
}

/// The place that a message most likely means by `size`: an axis on which the operands differ, or else an element.
std::optional<SizePlace> Holder(Dim size, const std::vector<const AnfNode *> &operands) {
  const auto agreeing = [&](const SizePlace &place) {
    if (place.is_element) return std::ssize(operands) + 1;
    const size_t from_end = TensorTypeOf(*place.value)->dims().size() - place.index;
    return std::ranges::count_if(operands, [&](const AnfNode *other) {
      const DimSpan dims = TensorTypeOf(*other)->dims();
      return dims.size() >= from_end && dims[dims.size() - from_end] == size;
    });
  };
  std::vector<SizePlace> places;
  for (const AnfNode *operand : operands) {
    std::ranges::copy_if(PlacesIn(*operand), std::back_inserter(places),
                         [size](const SizePlace &place) { return place.size() == size; });
  }
  if (places.empty()) return std::nullopt;
  return std::ranges::min(places, {}, agreeing);
}

}  // namespace

std::vector<std::vector<Reason>> ExplainShape(const AnfNode &value) {
  const AbstractTensor *tensor = TensorTypeOf(value);
  if (tensor == nullptr) return {{Because("value", value, "")}};
  std::vector<std::vector<Reason>> axes(tensor->has_rank() ? tensor->dims().size() : 1);
  if (!tensor->has_rank()) ExplainUnknownType(value, axes[0]);
  for (size_t axis = 0; axis < tensor->dims().size(); ++axis) axes[axis] = ExplainAxis({&value, axis});
  return axes;
}

std::vector<std::string> SourceNotes(const CNode &node, DimSpan sizes) {
  constexpr size_t kMaxOperands = 64;
  std::vector<const AnfNode *> unexplained = TensorOperandsOf(node);
  unexplained.resize(std::min(unexplained.size(), kMaxOperands));
  std::vector<std::string> notes;
  for (const Dim size : sizes) {
    const std::optional<SizePlace> holder = Holder(size, unexplained);
    if (!holder) continue;
    std::erase(unexplained, holder->value);
    const SizePlace origin = OriginOf(*holder);
    const std::string way = origin.value != holder->value ? ", by way of " + Title(*holder->value) : "";
    notes.push_back(fmt::format("note: {} comes from {}{}", size, Title(*origin.value), way));
  }
  if (notes.size() >= 2) return notes;
  for (const AnfNode *operand : unexplained) {
    if (operand->is_value_node() || notes.size() >= kMaxOperandNotes) continue;
    notes.push_back(fmt::format("note: {} comes from {}", operand->AbstractText(), Title(*operand)));
  }
  return notes;
}

}  // namespace mindspore::compiler
