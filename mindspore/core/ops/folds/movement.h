#pragma once

#include "ops/inference.h"

namespace mindspore::ops {

/// The results of cutting operand 0 along `axis` into `sizes`, with their elements. Nothing if those are not known.
std::optional<AbstractBasePtr> SplitContents(const Inference &op, size_t axis, DimSpan sizes);

}  // namespace mindspore::ops
