#pragma once

// What the rules of ONNX Runtime's ops share.

#include <string_view>
#include <vector>

#include "ops/rules/common.h"

namespace mindspore::ops {

/// The position of the operand with this name. `op.Has` is false for it if the op declares none.
size_t OperandNamed(const Inference &op, std::string_view name);

/// The shape that the op called `inner` gives for floats of these shapes, and the attributes that it shares with `op`.
/// What it requires, `op` does. The attribute `left_out` keeps its default.
DimVector ShapeByRuleOf(Inference &op, std::string_view inner, const std::vector<DimVector> &shapes,
                        const std::string &left_out = {});

/// Requires one element of each operand from `first` to before `end` that is given.
void RequireScalars(Inference &op, size_t first, size_t end);

/// The size of one of `parts` equal parts of `size`. `what` names the size in a message.
Dim EqualPart(Inference &op, Dim size, Dim parts, std::string_view what);

/// A convolution of the operands 0 and `weight`. Nothing if no rank is known.
struct ConvLayout {
  size_t weight = 1;
  size_t bias = 2;
  bool channels_last = false;
  bool weight_channels_last = false;
};
std::optional<DimVector> ConvolvedInLayout(Inference &op, ConvLayout layout);

}  // namespace mindspore::ops
