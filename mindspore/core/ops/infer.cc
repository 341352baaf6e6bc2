#include "ops/infer.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/assumptions.h"
#include "ops/element_math.h"
#include "ops/signature.h"

namespace mindspore::ops {

using abstract::AbstractTensor;

void Inference::RunRule() {
  const OpDef &def = op_.def();
  const auto unranked = [](const OperandView &operand) { return operand.tensor && !operand.tensor->has_rank(); };
  if (def.rule == nullptr) {
    for (size_t i = 0; i < results_.size(); ++i) CopyShape(i, Has(i) ? i : 0);
  } else if (def.unranked || std::ranges::none_of(operands_, unranked)) {
    def.rule(*this);
  }

  for (Result &result : results_) {
    int64_t count = 1;
    bool overflows = false;
    for (Dim &dim : result.dims) {
      dim = Simplify(dim);
      if (!dim.is_static()) continue;
      Check(dim.value() >= 0, "the result would have the shape {}", Listed{result.dims});
      overflows |= __builtin_mul_overflow(count, dim.value(), &count);
    }
    Check(!overflows, "the number of elements in {} overflows 64 bits", Listed{result.dims});
  }
}

bool Inference::Holds(TypeId dtype, const Element &element) {
  if (!Represents(dtype, element, facts())) return false;
  // For a narrower dtype, that was a proof.
  return DTypeBits(dtype) < 32 || dtype == kNumberTypeUInt32 || scope_.assumptions == nullptr ||
         scope_.assumptions->Admit(element.numerator, dtype, facts());
}

void Inference::RunFold() {
  const auto opaque = [](const OperandView &operand) { return operand.tensor && !operand.tensor->contents(); };
  if (op_.def().fold == nullptr || !results_[0].has_rank || std::ranges::any_of(operands_, opaque)) return;
  if (!std::ranges::all_of(ResultDims(), &Dim::is_static)) return;
  if (!abstract::TracksContents(ResultDType(), Product(ResultDims()).value())) return;
  try {
    contents_ = op_.def().fold(*this);
    if (!contents_) return;
    for (Element &element : *contents_) element.numerator = Simplify(element.numerator);
    const auto fits = [this](const Element &element) { return Holds(ResultDType(), element); };
    if (!std::ranges::all_of(*contents_, fits)) contents_.reset();
  } catch (const OverflowError &) {
    contents_.reset();  // Tensor arithmetic may wrap around, so this is no fault.
  }
}

AbstractBasePtr Inference::BuildResult(size_t i) {
  Result &result = results_[i];
  const Contents *contents = i == 0 && contents_ ? &*contents_ : nullptr;
  // Most ops keep the type of an operand, and sharing it saves an allocation.
  for (const OperandView &operand : std::span(operands_).first(std::min<size_t>(size(), 2))) {
    const AbstractTensor *tensor = operand.tensor;
    if (tensor == nullptr || tensor != operand.value->get() || tensor->dtype() != result.dtype) continue;
    if (tensor->extremes() != nullptr) continue;
    const bool same_elements = contents != nullptr ? tensor->contents() != nullptr && *tensor->contents() == *contents
                                                   : tensor->contents() == nullptr;
    if (same_elements && tensor->value() == nullptr && tensor->has_rank() == result.has_rank &&
        std::ranges::equal(tensor->dims(), result.dims)) {
      return *operand.value;
    }
  }
  return std::make_shared<AbstractTensor>(
    result.dtype, result.has_rank ? abstract::Shape(std::move(result.dims)) : abstract::Shape::UnknownRank(),
    contents != nullptr ? std::move(contents_) : std::nullopt);
}

AbstractBasePtr InferOp(const BoundOp &op, std::span<const AbstractBasePtr> operands, Scope &scope) {
  Inference inference(op, operands, scope);
  inference.RunRule();
  if (inference.whole_result_ != nullptr) return std::move(inference.whole_result_);
  inference.RunFold();
  if (!op.gives_tuple()) return inference.BuildResult(0);
  AbstractBasePtrList results;
  results.reserve(op.result_count());
  for (size_t i = 0; i < op.result_count(); ++i) results.push_back(inference.BuildResult(i));
  return std::make_shared<abstract::AbstractTuple>(std::move(results));
}

std::string OperandsText(const OpDef &def, std::span<const AbstractBasePtr> operands) {
  constexpr size_t kMaxShown = 16;
  std::vector<std::string> texts;
  for (size_t i = 0; i < std::min(operands.size(), kMaxShown); ++i) {
    if (operands[i]->isa<abstract::AbstractNone>()) continue;
    const bool packed = operands.size() == def.operands.size() && operands[i]->isa<abstract::AbstractSequence>();
    texts.push_back(fmt::format("{}: {}", packed ? def.operands[i].name : OperandName(def, i), *operands[i]));
  }
  if (operands.size() > kMaxShown) texts.push_back(fmt::format("and {} more", operands.size() - kMaxShown));
  return fmt::format("{}", fmt::join(texts, ", "));
}

}  // namespace mindspore::ops
