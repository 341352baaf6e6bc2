#pragma once

#include <deque>
#include <vector>

#include "ops/op_def.h"

namespace mindspore::ops {

/// `add_bp` and its kind, for the differentiable ones among `ops`. Private to ops/.
std::vector<OpDef> DeriveBackwardOps(const std::deque<OpDef> &ops);

}  // namespace mindspore::ops
