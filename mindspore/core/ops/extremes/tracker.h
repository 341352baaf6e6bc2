#pragma once

// Follows how far index tensors reach, so that a table limits the sizes that its indices are computed from. Private to
// the project.

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "ops/extremes/extremes.h"
#include "ops/inference.h"

namespace mindspore::ops {

using abstract::Extremes;
using MaybeExtremes = std::optional<Extremes>;

/// Large constants are read once in a check, however many nodes use them.
using ReadConstants = absl::node_hash_map<tensor::TensorPtr, MaybeExtremes>;

/// An application of an op that has passed its rule, as a step of tracking sees it.
class Tracked : public Inference {
 public:
  Tracked(const BoundOp &op, std::span<const AbstractBasePtr> operands, Scope &scope,
          const abstract::AbstractTensor &result, ReadConstants &constants)
      : Inference(op, operands, scope), result_(result), context_(scope.context.get()), constants_(constants) {}

  const abstract::AbstractTensor &result() const { return result_; }
  /// The extremes of operand `i`.
  MaybeExtremes Of(size_t i);
  /// The same for a reader of its columns, whose reach may then leave those out.
  MaybeExtremes OfRows(size_t i);
  /// The same once it is broadcast to the shape of the result.
  MaybeExtremes Spread(size_t i);
  /// The one element of operand `i`, if that is a whole number which the input sizes determine.
  std::optional<Dim> Whole(size_t i) const;
  Extremes ResultRamp(abstract::Ramp ramp) { return Extremes::OfRamp(std::move(ramp), result_.dims(), facts()); }

 private:
  const abstract::AbstractTensor &result_;
  const symbolic::Context *context_;
  ReadConstants &constants_;
};

/// What tracking does at the ops of some names.
struct TrackingStep {
  enum class Kind : uint8_t {
    /// Makes elements from sizes.
    kSource,
    /// Needs the first operand's extremes, and gives a result that holds none but its elements.
    kMove,
    /// Needs the extremes of all operands that are tensors.
    kCompute,
    /// Makes do with those of some.
    kMix,
  };

  std::vector<std::string_view> ops;
  Kind kind;
  MaybeExtremes (*apply)(Tracked &);
};

std::vector<TrackingStep> ArithmeticSteps();
std::vector<TrackingStep> MovementSteps();

/// Requires the indices of a gather or a scatter to be in range, as far as their extremes are known.
using IndexCheck = void (*)(Tracked &);
struct IndexUser {
  std::string_view op;
  IndexCheck check;
  /// The operand that holds the indices.
  size_t indices = 1;
};
std::vector<IndexUser> IndexChecks();

/// Serves one check of a graph.
class IndexTracker {
 public:
  /// Takes the `result` that the op's rule gave, and gives it with its extremes. Throws like a rule.
  AbstractBasePtr Follow(const BoundOp &op, std::span<const AbstractBasePtr> operands, AbstractBasePtr result,
                         Scope &scope);

 private:
  /// Whether the dtype holds the values without wrapping around or rounding.
  bool Fits(const abstract::Reach &reach, TypeId dtype, const symbolic::Facts &facts);

  ReadConstants constants_;
  absl::flat_hash_map<Dim, bool> fits_int64_;
};

}  // namespace mindspore::ops
