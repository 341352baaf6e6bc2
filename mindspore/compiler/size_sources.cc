#include "compiler/size_sources.h"

#include <algorithm>

#include "abstract/join.h"
#include "ir/func_graph.h"
#include "ops/infer.h"
#include "ops/registry.h"

namespace mindspore::compiler {
namespace {

using abstract::AbstractTensor;

/// Running a rule once for each place of its operands takes time in the square of their number.
constexpr size_t kMaxProbedPlaces = 256;
constexpr size_t kMaxTiedPlaces = 12;

bool IsPacking(const AnfNode &node) {
  const auto *application = node.as<CNode>();
  return application != nullptr &&
         (application->IsApply(prim::kPrimMakeTuple) || application->IsApply(prim::kPrimMakeList));
}

bool ShareSymbols(Dim a, Dim b) {
  const std::vector<Dim> symbols = a.Symbols();
  return std::ranges::find_first_of(symbols, b.Symbols()) != symbols.end();
}

/// Which of its producer's results `value` is, if that has several.
std::optional<size_t> ResultPosition(const AnfNode &value) {
  const auto *node = value.as<CNode>();
  if (node == nullptr || node->size() != 3 || !node->IsApply(prim::kPrimTupleGetItem)) return std::nullopt;
  if (!node->input(1)->is_cnode() || node->input(2)->abstract() == nullptr) return std::nullopt;
  const auto *scalar = node->input(2)->abstract()->as<abstract::AbstractScalar>();
  const std::vector<SizePlace> places = PlacesIn(*node->input(2));
  const Dim position = scalar != nullptr ? scalar->integer().value_or(-1) : places.empty() ? -1 : places.back().size();
  return position.is_static() && position.value() >= 0 ? std::optional<size_t>(position.value()) : std::nullopt;
}

/// Runs the rule of the node that made a size, in a context of its own so that the model's gains no symbols.
class Probe {
 public:
  Probe(const SizePlace &made, const CNode &producer) : made_(made), producer_(producer) {
    // An input's size may be called as fresh symbols are.
    for (const AnfNode *operand : TensorOperandsOf(producer)) {
      for (const SizePlace &place : PlacesIn(*operand)) {
        for (const Dim symbol : place.size().Symbols()) context_->Reserve(symbol.ToString());
      }
    }
  }

  /// Whether the size changes when these do, together. Nothing if the rule cannot be run, or ties them to others.
  std::optional<bool> DependsOn(std::initializer_list<SizePlace> sources) const {
    const ops::OpDef *def = producer_.primitive() != nullptr ? ops::FindOp(producer_.primitive()->name()) : nullptr;
    if (def == nullptr || std::ranges::any_of(producer_.inputs(), IsValueNode<FuncGraph>)) return std::nullopt;
    try {
      const Dim symbol = context_->Fresh(symbolic::Interval::AtLeast(1));
      AbstractBasePtrList operands;
      operands.reserve(producer_.size());
      for (const AnfNodePtr &operand : std::span(producer_.inputs()).subspan(1)) {
        operands.push_back(Replaced(*operand, sources, symbol));
      }
      symbolic::Facts facts;
      ops::Scope scope{.facts = &facts, .context = context_};
      const std::optional<Dim> size = MadeIn(ops::InferOp(ops::BoundOp(*producer_.primitive(), *def), operands, scope));
      if (size && ShareSymbols(*size, symbol)) return true;
      const auto ties = [symbol](const symbolic::Requirement &needed) {
        return std::ranges::any_of(needed.condition.alternatives, [symbol](const auto &relation) {
          return ShareSymbols(relation.difference, symbol);
        });
      };
      return size && std::ranges::none_of(facts.recorded(), ties) ? std::optional(false) : std::nullopt;
    } catch (const ValueError &) {
      return std::nullopt;
    } catch (const TypeError &) {
      return std::nullopt;
    } catch (const UsageError &) {
      return std::nullopt;
    }
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion): as deep as tuples are nested
  AbstractBasePtr Replaced(const AnfNode &operand, std::initializer_list<SizePlace> sources, Dim symbol) const {
    if (IsPacking(operand)) {
      AbstractBasePtrList items;
      items.reserve(operand.as<CNode>()->size());
      for (const AnfNodePtr &item : std::span(operand.as<CNode>()->inputs()).subspan(1)) {
        items.push_back(Replaced(*item, sources, symbol));
      }
      return std::make_shared<abstract::AbstractTuple>(std::move(items));
    }
    if (operand.abstract() == nullptr) return AbstractTensor::Unknown();
    AbstractBasePtr type = abstract::Import(operand.abstract(), *context_);
    if (std::ranges::find(sources, &operand, &SizePlace::value) == sources.end()) return type;

    const auto &tensor = *type->as<AbstractTensor>();
    DimVector dims(tensor.dims().begin(), tensor.dims().end());
    std::optional<abstract::Contents> contents;
    for (const SizePlace &source : sources) {
      if (source.value != &operand) continue;
      if (source.is_element) {
        contents.emplace(*tensor.contents())[source.index].numerator = symbol;
      } else {
        dims[source.index] = symbol;
      }
    }
    return std::make_shared<AbstractTensor>(tensor.dtype(), abstract::Shape(std::move(dims)), std::move(contents));
  }

  std::optional<Dim> MadeIn(AbstractBasePtr result) const {
    if (const std::optional<size_t> position = ResultPosition(*made_.value)) {
      const auto *results = result->as<abstract::AbstractSequence>();
      if (results == nullptr || *position >= results->size()) return std::nullopt;
      result = AbstractBasePtr((*results)[*position]);
    }
    const auto *tensor = result->as<AbstractTensor>();
    if (tensor == nullptr) return std::nullopt;
    if (!made_.is_element) {
      return made_.index < tensor->dims().size() ? std::optional(tensor->dims()[made_.index]) : std::nullopt;
    }
    const abstract::Contents *contents = tensor->contents();
    if (contents == nullptr || made_.index >= contents->size()) return std::nullopt;
    return (*contents)[made_.index].numerator;
  }

  const SizePlace &made_;
  const CNode &producer_;
  symbolic::ContextPtr context_ = symbolic::Context::Create();
};

/// Whether two places are the same axis, counted from the end as broadcasting aligns them, or the same element.
bool AreAligned(const SizePlace &a, const SizePlace &b) {
  if (a.is_element || b.is_element) return a.is_element == b.is_element && a.index == b.index;
  return TensorTypeOf(*a.value)->dims().size() - a.index == TensorTypeOf(*b.value)->dims().size() - b.index;
}

}  // namespace

Dim SizePlace::size() const {
  const AbstractTensor &tensor = *TensorTypeOf(*value);
  return is_element ? (*tensor.contents())[index].numerator : tensor.dims()[index];
}

const AbstractTensor *TensorTypeOf(const AnfNode &value) {
  return value.abstract() != nullptr ? value.abstract()->as<AbstractTensor>() : nullptr;
}

const CNode *ProducerOf(const AnfNode &value) {
  const auto *node = value.as<CNode>();
  return ResultPosition(value) ? node->input(1)->as<CNode>() : node;
}

std::vector<const AnfNode *> TensorOperandsOf(const CNode &node) {
  std::vector<const AnfNode *> operands;
  for (const AnfNodePtr &operand : std::span(node.inputs()).subspan(1)) {
    const auto items =
      IsPacking(*operand) ? std::span(operand->as<CNode>()->inputs()).subspan(1) : std::span(&operand, 1);
    for (const AnfNodePtr &item : items) {
      if (TensorTypeOf(*item) != nullptr) operands.push_back(item.get());
    }
  }
  return operands;
}

std::vector<SizePlace> PlacesIn(const AnfNode &value) {
  const AbstractTensor *tensor = TensorTypeOf(value);
  if (tensor == nullptr) return {};
  const size_t elements = tensor->contents() != nullptr ? tensor->contents()->size() : 0;
  std::vector<SizePlace> places;
  places.reserve(tensor->dims().size() + elements);
  for (size_t axis = tensor->dims().size(); axis-- > 0;) places.push_back({&value, axis});
  for (size_t i = 0; i < elements; ++i) places.push_back({&value, i, true});
  return places;
}

bool IsStored(const AnfNode &value) {
  const auto *parameter = value.as<Parameter>();
  return value.is_value_node() || (parameter != nullptr && parameter->has_default());
}

ValuePtr StoredValue(const AnfNodePtr &value) {
  return value->is_value_node() ? GetValueNode(value) : value->as<Parameter>()->default_param();
}

std::vector<SizePlace> SourcesOf(const SizePlace &place) {
  const CNode *producer = ProducerOf(*place.value);
  if (producer == nullptr) return {};
  const Dim size = place.size();
  std::vector<SizePlace> candidates;
  for (const AnfNode *operand : TensorOperandsOf(*producer)) {
    std::ranges::copy_if(PlacesIn(*operand), std::back_inserter(candidates), [&](const SizePlace &candidate) {
      return candidate.size().is_static() || ShareSymbols(candidate.size(), size);
    });
  }
  const Probe probe(place, *producer);
  const auto depends_on = [&](std::initializer_list<SizePlace> sources) {
    return candidates.size() <= kMaxProbedPlaces ? probe.DependsOn(sources) : std::nullopt;
  };

  // An equal size is the whole story, if the rule confirms it.
  std::vector<SizePlace> tied;
  for (const SizePlace &candidate : candidates) {
    if (candidate.size() != size) continue;
    const std::optional<bool> confirmed = depends_on({candidate});
    if (confirmed.value_or(false)) return {candidate};
    if (!confirmed) tied.push_back(candidate);
  }
  // A weight and its bias, or the two operands of a sum, can change only together.
  for (size_t i = 0; i < tied.size() && tied.size() <= kMaxTiedPlaces; ++i) {
    for (const SizePlace &other : std::span(tied).subspan(i + 1)) {
      if (other.value == tied[i].value || !depends_on({tied[i], other}).value_or(false)) continue;
      return {IsStored(*tied[i].value) && !IsStored(*other.value) ? other : tied[i]};
    }
  }
  for (const SizePlace &candidate : tied) {
    if (!size.is_static() || AreAligned(candidate, place)) return {candidate};
  }

  std::erase_if(candidates, [&](const SizePlace &candidate) {
    return !depends_on({candidate}).value_or(!candidate.size().is_static());
  });
  return candidates;
}

SizePlace OriginOf(SizePlace place) {
  for (;;) {
    const std::vector<SizePlace> sources = SourcesOf(place);
    if (sources.size() != 1 || sources[0].size() != place.size() || IsStored(*sources[0].value)) return place;
    place = sources[0];
  }
}

}  // namespace mindspore::compiler
