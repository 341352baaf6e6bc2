#pragma once

// What operators.toml and the ops' own expansions do not say about writing an op.

#include <optional>
#include <string_view>
#include <vector>

#include "formats/onnx/writer/emitter.h"

namespace mindspore::onnx::writer {

/// One application of an op, as its rewrite sees it.
class Site : public ops::Expansion {
 public:
  Site(const ops::BoundOp &op, const Application &application, Emitter &emitter);

  /// What goes on to the op's operator if the rewrite gives no result.
  Application changed;
  Emitter &out;

  int64_t opset() const { return out.opset(); }
  bool lacks_ranks() const { return lacks_ranks_; }
  /// Refuses the op if the rank is unknown.
  DimSpan Dims(size_t i) const;
  /// Refuses the op unless the operand is a constant.
  Integers ConstantInts(size_t i) const;
  const abstract::AbstractTensor &Result() const { return *changed.type->as<abstract::AbstractTensor>(); }
  /// An axis of operand 0, counted from the start.
  int64_t Axis(int64_t axis) const { return axis < 0 ? axis + std::ssize(Dims(0)) : axis; }

  Ref Int(int64_t value) { return out.Constant(MakeValue(value)); }
  Ref Int64(Ref value) { return Cast(value, kNumberTypeInt64); }
  /// The size of one axis, with rank 0.
  Ref Size(Ref value, int64_t axis) { return out.Scalar(Sizes(value, axis, axis + 1)); }
  /// The integers from 0 to before `count`.
  Ref Count(Ref count) { return Op("onnx.Range", {Int(0), count, Int(1)}); }
  Ref Unsqueezed(Ref value, const Integers &axes) {
    return axes.empty() ? value : Op("onnx.Unsqueeze", {value, Ints(axes)});
  }

 private:
  bool lacks_ranks_ = false;
};

/// Gives the result in terms of other ops; or nothing, perhaps after a change to `Site::changed`.
using Rewritten = std::optional<Ref>;
using Rewrite = Rewritten (*)(Site &);
using Rewrites = std::vector<std::pair<std::string_view, Rewrite>>;

Rewrites ArithmeticRewrites();
Rewrites LayerRewrites();
Rewrites MovementRewrites();
Rewrites SamplingRewrites();
Rewrites VersionedRewrites();
Rewrites WindowRewrites();

/// Null for an op that needs none.
Rewrite RewriteOf(const ops::OpDef &def);
/// The same for float64 alone. It is tried first.
Rewrite Float64RewriteOf(const ops::OpDef &def);
/// Nothing unless the op is never written.
std::optional<std::string_view> ReasonToRefuse(const ops::OpDef &def);

/// The integers from `first` to before `end`.
Integers Between(int64_t first, int64_t end);

}  // namespace mindspore::onnx::writer
