#include "formats/mindir/reader/term.h"

#include <algorithm>

#include "utils/tensor_construct_utils.h"
#include "utils/text.h"

namespace mindspore::mindir::reader {
namespace {

template <typename T>
AnfNodePtr NumberNode(TypeId dtype, T value) {
  return ConstantNode(TensorConstructUtils::CreateTensor(dtype, {}, &value));
}

template <typename T>
bool AppendKnown(const Term &term, std::vector<T> &values) {
  if (term.kind == Term::Kind::kTuple) {
    return std::ranges::all_of(term.items, [&](const TermPtr &item) { return AppendKnown(*item, values); });
  }
  if (!term.is_computed() && !term.is_number()) return false;
  if (term.kind == Term::Kind::kConstant && (term.value->isa<FP32Imm>() || term.value->isa<FP64Imm>())) {
    if constexpr (std::floating_point<T>) values.push_back(GetValue<double>(term.value));
    return std::floating_point<T>;
  }
  const AnfNodePtr node = NodeOf(term);
  const abstract::Contents *contents = TypeOf(node).contents();
  if (contents == nullptr) return false;
  return std::ranges::all_of(*contents, [&](const abstract::Element &element) {
    if (!element.is_static() || (std::integral<T> && element.denominator != 1)) return false;
    values.push_back(static_cast<T>(element.numerator.value()) / static_cast<T>(element.denominator));
    return true;
  });
}

template <typename T>
std::optional<std::vector<T>> Known(const Term &term) {
  std::vector<T> values;
  return AppendKnown(term, values) ? std::optional(std::move(values)) : std::nullopt;
}

}  // namespace

TermPtr Computed(AnfNodePtr node, Term::Kind kind) {
  return std::make_shared<Term>(Term{.kind = kind, .node = std::move(node)});
}

TermPtr Constant(const ValuePtr &value) {
  if (value->isa<tensor::Tensor>() || value == kValueAny) return Computed(ConstantNode(value));
  const auto *sequence = value->as<ValueSequence>();
  if (sequence == nullptr) return std::make_shared<Term>(Term{.kind = Term::Kind::kConstant, .value = value});
  Terms items;
  std::ranges::transform(sequence->value(), std::back_inserter(items), Constant);
  return TupleOf(std::move(items));
}

TermPtr TupleOf(Terms items) {
  return std::make_shared<Term>(Term{.kind = Term::Kind::kTuple, .items = std::move(items)});
}

TermPtr Unknown() { return Constant(kValueAny); }

AnfNodePtr ConstantNode(const ValuePtr &value) {
  AnfNodePtr node = NewValueNode(value);
  node->set_abstract(value->ToAbstract());
  return node;
}

AnfNodePtr NodeOf(const Term &term) {
  if (term.is_computed()) return term.node;
  if (!term.is_number()) {
    const std::string_view other = term.kind == Term::Kind::kTuple ? "a tuple" : "a function";
    throw TypeError(fmt::format("it needs a tensor or a number, but has {}",
                                term.value != nullptr ? Escaped(term.value->ToString()) : other));
  }
  if (term.value->isa<BoolImm>()) return NumberNode(kNumberTypeBool, GetValue<bool>(term.value));
  if (term.value->isa<FP32Imm>()) return NumberNode(kNumberTypeFloat32, GetValue<float>(term.value));
  if (term.value->isa<FP64Imm>()) return NumberNode(kNumberTypeFloat64, GetValue<double>(term.value));
  return NumberNode(kNumberTypeInt64, GetValue<int64_t>(term.value));
}

const abstract::AbstractTensor &TypeOf(const AnfNodePtr &node) {
  const auto *type = node->abstract() != nullptr ? node->abstract()->as<abstract::AbstractTensor>() : nullptr;
  return type != nullptr ? *type : *abstract::AbstractTensor::Unknown()->as<abstract::AbstractTensor>();
}

bool IsUnknown(const Term &term) { return term.is_computed() && TypeOf(term.node).dtype() == kTypeUnknown; }

std::optional<std::vector<double>> KnownReals(const Term &term) { return Known<double>(term); }

std::optional<std::vector<int64_t>> KnownIntegers(const Term &term) { return Known<int64_t>(term); }

void Flatten(const TermPtr &term, Terms &leaves) {
  if (term->kind != Term::Kind::kTuple) return leaves.push_back(term);
  for (const TermPtr &item : term->items) Flatten(item, leaves);
}

}  // namespace mindspore::mindir::reader
