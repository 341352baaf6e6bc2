#pragma once

// What the rules of several families share.

#include <string_view>

#include "ops/inference.h"
#include "ops/rule_list.h"
#include "utils/check_convert_utils.h"

namespace mindspore::ops {

/// The shape that `a` and `b` broadcast to.
DimVector BroadcastShapes(Inference &op, DimSpan a, DimSpan b);

/// Requires that operand `i`, if given, broadcasts to `target` without enlarging it.
void RequireBroadcastsTo(Inference &op, size_t i, DimSpan target);

/// Requires that operand `i`, if given, has exactly this shape. `meaning` says what the sizes stand for.
void RequireShape(Inference &op, size_t i, const DimVector &expected, std::string_view meaning);

/// Requires that the first `count` operands have one shape, and gives it. Nothing if no rank is known.
std::optional<DimVector> CommonShape(Inference &op, size_t count);

/// The dtype that operand `i`, a type, stands for.
TypeId DTypeOperand(const Inference &op, size_t i);

/// The attribute `format`, which must be NCHW or NHWC.
Format ImageFormat(const Inference &op);

/// An int attribute that must be 1 or more.
int64_t PositiveAttr(const Inference &op, std::string_view name);

/// 0, 1, ..., `count - 1`.
IntVector FirstAxes(size_t count);

inline void Append(DimVector &dims, DimSpan more) { dims.insert(dims.end(), more.begin(), more.end()); }

}  // namespace mindspore::ops
