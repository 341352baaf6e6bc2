#pragma once

#include <string_view>

#include "ops/op_def.h"

namespace mindspore::ops {

/// Whether the op has a rule and by design nothing else: no kernel, no gradient, and no way to be written.
inline bool IsInferenceOnly(const OpDef &op) { return op.expand == nullptr && op.name.starts_with("microsoft."); }

/// Whether the op is one of classical machine learning. Those run, but have no gradient and no way to be written.
inline bool IsClassical(const OpDef &op) { return op.name.starts_with("ml."); }

constexpr std::string_view kInferenceOnly = "primir can check this operator, but not compute it";

}  // namespace mindspore::ops
