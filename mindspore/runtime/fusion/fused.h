#pragma once

// What a fused node computes, as plain data from which a device makes a kernel. An operand that is left out is None.

#include <absl/container/inlined_vector.h>

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "ir/tensor.h"
#include "ops/bound_op.h"
#include "ops/four_bit_floats.h"
#include "symbolic/dim.h"

namespace mindspore::runtime {
namespace fused {

/// Element-wise ops of one shape, of which the last gives the result. The node's operands are the leaves. An op that
/// quantises or dequantises has one scale.
struct Chain {
  static constexpr size_t kMaxInstructions = 16;

  struct Operand {
    /// An earlier instruction's result, or else a leaf.
    bool is_result;
    size_t index;
    TypeId dtype;
  };
  struct Instruction {
    std::shared_ptr<const ops::BoundOp> op;
    TypeId dtype;
    absl::InlinedVector<Operand, 3> operands;
  };

  std::vector<Instruction> instructions;
};

/// `activation(clamp((product + bias - mean)*scale + shift + residual))`
struct Epilogue {
  /// Its operands. All but the residual have one element, or one for each column or channel.
  enum : uint8_t { kBias, kMean, kScale, kShift, kResidual, kOperands };

  float least = -std::numeric_limits<float>::infinity();
  float most = std::numeric_limits<float>::infinity();
  /// May be empty. Its first leaf is the clamped sum, and the others are `constants`, of one element each.
  Chain activation;
  std::vector<tensor::TensorPtr> constants;
};

/// A matrix of `(level(code) - zero_point)*scale`, where each block of rows in a column has a scale and a zero point.
struct Codes {
  /// A matrix inside a tensor. Its entries may be fewer bits than the tensor's elements, the lowest first.
  struct Grid {
    tensor::TensorPtr tensor;
    /// 0 for the elements themselves.
    int64_t bits = 0;
    /// In entries.
    int64_t down = 0;
    int64_t across = 0;

    auto operator<=>(const Grid &) const = default;
  };

  int64_t depth;
  int64_t columns;
  int64_t block;
  Grid codes;
  Grid scales;
  /// Without a tensor they are all `zero_point`.
  Grid zero_points;
  float zero_point = 0;
  /// If null, a code is its own level. Otherwise the first of two codes is the high half of their byte.
  const ops::FourBitLevels *levels = nullptr;

  auto operator<=>(const Codes &) const = default;
};

struct Product {
  /// A matrix, which may change between runs, and may be of a half where the product is not. Null if it has `codes`.
  tensor::TensorPtr weight;
  bool transposed = false;
  Epilogue epilogue;
  std::optional<Codes> codes;
};

/// Products of one input, with a result for each. The operands are the input, and then those of each epilogue.
struct Products {
  std::vector<Product> each;
};

/// Its operands are the images, and then those of the epilogue.
struct Convolution {
  /// For the attributes.
  std::shared_ptr<const ops::BoundOp> op;
  /// `[out, in, *kernel]`, or `[in, out, *kernel]` if it is transposed. The rest is as for a product's weight.
  tensor::TensorPtr weight;
  Epilogue epilogue;
  /// The sizes of the result, after the batch and the channels.
  DimVector image;
  bool by_winograd = false;

  int64_t groups() const { return op->Attr<int64_t>("group"); }
  bool is_transposed() const { return op->def().name == "onnx.ConvTranspose"; }
  bool is_depthwise() const {
    return !is_transposed() && groups() > 1 && groups() == weight->shape()[0] && weight->shape()[1] == 1;
  }
};

/// A product or a convolution of 8-bit integers less their zero points, whose sums are exact. As int32 the result is
/// the sums, and as float32 it is the epilogue of `(sums + integer_bias)*(input_scale*weight_scale)`.
struct IntegerProduct {
  /// Its operands are the input, those of the epilogue, and these. Each has one element, or except for the input's zero
  /// point one for each column or channel.
  enum : uint8_t {
    kInputZeroPoint = 1 + Epilogue::kOperands,
    kWeightZeroPoint,
    kIntegerBias,
    kInputScale,
    kWeightScale,
    kOperands
  };

  tensor::TensorPtr weight;
  bool transposed = false;
  /// For the attributes. Null for a product of matrices.
  std::shared_ptr<const ops::BoundOp> convolution;
  Epilogue epilogue;
};

/// An RNN, a GRU or an LSTM with its usual activations, or an LSTM with weights of 8 bits. It has the op's operands,
/// but for the two weights.
struct Recurrence {
  enum : uint8_t {
    kX,
    kW,
    kR,
    kBias,
    kLengths,
    kInitialH,
    kInitialC,
    kPeepholes,
    kWScale,
    kWZeroPoint,
    kRScale,
    kRZeroPoint
  };

  std::shared_ptr<const ops::BoundOp> op;
  /// Of the input, and of the state.
  std::array<tensor::TensorPtr, 2> weights;

  /// 0 for an op that is no recurrent layer.
  static int64_t GatesOf(std::string_view op) {
    return op == "onnx.RNN"                                             ? 1
           : op == "onnx.GRU"                                           ? 3
           : op == "onnx.LSTM" || op == "microsoft.DynamicQuantizeLSTM" ? 4
                                                                        : 0;
  }
  /// Whether the attributes are those of such a layer.
  static bool IsUsual(const ops::BoundOp &op) {
    if (op.HasAttr("clip") || (op.HasAttr("input_forget") && op.Attr<bool>("input_forget"))) return false;
    const auto names =
      op.HasAttr("activations") ? op.Attr<std::vector<std::string>>("activations") : std::vector<std::string>();
    const size_t each = std::max<int64_t>(GatesOf(op.def().name) - 1, 1);
    for (size_t i = 0; i < names.size(); ++i) {
      if (names[i] != (each > 1 && i % each == 0 ? "Sigmoid" : "Tanh")) return false;
    }
    return true;
  }
};

/// Over the last axis. Its operands are the input, the scale and the bias.
struct Norm {
  float epsilon;
  /// Unless it does, it divides by the root mean square.
  bool centres;
};

/// Turns the two halves of the last axis. Its operands are the input, the cosines and the sines.
struct Rotary {};

/// `last(after_softmax(softmax(before_softmax(queries @ keys))) @ values)`. The first operands are those three.
struct Attention {
  /// How the matrices that are multiplied follow from those of an operand.
  struct Operand {
    float scale = 1;
    bool transposed = false;
    /// For how many heads in turn each matrix serves.
    int64_t repeat = 1;
  };
  /// Element-wise ops on the scores. Their leaves are a stretch of the operands, with None for the scores themselves.
  struct Stage {
    Chain chain;
    size_t first_operand = 0;
    size_t leaf_count = 0;
  };

  Operand queries;
  Operand keys;
  Operand values;
  Stage before_softmax;
  Stage after_softmax;
  /// On the result in place of the scores. It may have no leaves at all, and those it has do not vary along a row.
  Stage last;
};

/// A Gather from a matrix that stays in its file. Its operands are the indices and the axis.
struct Lookup {
  std::shared_ptr<const ops::BoundOp> gather;
  tensor::TensorPtr table;
  tensor::Tensor::Stored stored;
};

}  // namespace fused

struct Fused {
  /// Of the results. Weights and operands have it too, except where the description says otherwise.
  TypeId dtype;
  std::variant<fused::Chain, fused::Products, fused::Convolution, fused::IntegerProduct, fused::Recurrence, fused::Norm,
               fused::Rotary, fused::Attention, fused::Lookup>
    work;

  /// Those of its epilogues.
  std::vector<tensor::TensorPtr> Constants() const;
};

}  // namespace mindspore::runtime
