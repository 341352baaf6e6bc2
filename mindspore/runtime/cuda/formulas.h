#pragma once

// Element-wise ops as the text of a kernel.

#include "runtime/cuda/arguments.h"
#include "runtime/fusion/fused.h"

namespace mindspore::runtime::cuda {

struct Formula {
  std::string_view op;
  /// Of the first operand.
  TypeSet dtypes;
  /// Of the operands `{x}`, `{y}` and `{z}`, the float attributes `{p}` and `{q}`, `{T}`, the type of `{x}`, and
  /// `{is_half}`, which is about the result.
  std::string_view text;
  /// For an op whose other attributes choose among several texts.
  std::string_view (*choose)(const ops::BoundOp &) = nullptr;
};

std::span<const Formula> Formulas();

/// Whether it divides integers, for which the first two `numbers` must be those of `Queue::Watch`.
bool MayFault(const fused::Chain::Instruction &instruction);
/// Whether all its ops have formulas that cannot fault.
bool CanSpell(const fused::Chain &chain);

/// Whether halves are rounded after each op, or stay in float32.
enum class Rounding : uint8_t { kEachOp, kAtTheEnd };

/// Statements that define `result` from the expressions `leaves`.
std::string Spell(const fused::Chain &chain, std::span<const std::string> leaves, std::string_view result,
                  Rounding rounding);
std::string Literal(float number);

/// `kPlace` for a leaf that it does not read.
std::vector<TypeId> LeafTypes(const fused::Chain &chain, size_t count);

}  // namespace mindspore::runtime::cuda
