#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "ir/value.h"

namespace mindspore::onnx {

/// The newest opset that operators.toml covers.
constexpr int64_t kNewestOpset = 29;
/// The oldest that a graph can be written in.
constexpr int64_t kOldestOpset = 17;

/// What an ONNX attribute holds, and what it becomes.
enum class Encoding : uint8_t {
  kBool,
  kInt,
  kFloat,
  kString,
  kInts,
  kIntAsList,
  kFloats,
  kStrings,
  kTensor,
  kDType,
  kType
};

struct AttributeForm {
  std::string_view name;
  Encoding encoding;
  /// The op's attribute. If it is empty, the value becomes the operand at `operand`.
  std::string_view target;
  size_t operand;
  int64_t since;
  bool required;
};

/// How an operator maps onto an op, from one opset until its next form.
struct OperatorForm {
  struct Count {
    size_t least;
    size_t most;
  };

  std::string_view name;
  int64_t since = 0;
  std::string_view op;
  Count inputs{};
  Count outputs{};
  /// The operand that each input becomes; in order if empty.
  std::vector<size_t> input_places;
  std::vector<AttributeForm> attributes;
  /// Values of the op's attributes where the node gives none.
  std::vector<std::pair<std::string_view, ValuePtr>> presets;
  /// The value of an attribute that becomes an operand, where the node gives none.
  std::optional<int64_t> default_operand;
  /// Dtypes that are allowed only from some opset on.
  std::vector<std::pair<int64_t, TypeSet>> late_dtypes;
  struct Refusal {
    /// Numbered through the op's operands, and on through its results.
    int64_t port;
    /// The opsets from `first` to before `end`.
    int64_t first;
    int64_t end;
    std::vector<TypeId> dtypes;
  };
  /// The same for any port, and any stretch of opsets.
  std::vector<Refusal> refusals;
  /// The dtypes that ONNX Runtime computes it in, unless it takes all.
  std::optional<TypeSet> runs_in;
  /// Its makers add inputs and attributes without a new version, so one that is unknown here is no fault.
  bool grows = false;
  /// An attribute that a node must have if it lacks its last input.
  std::string_view instead_of_last_input;
  /// Attributes that hold graphs which the op does not need.
  std::vector<std::string_view> unread_graphs;
};

/// The forms of each operator of the standard's default domain, newest first. Generated from operators.toml.
std::vector<OperatorForm> OperatorForms();

struct Domain {
  /// Empty for the default domain.
  std::string_view name;
  /// The newest version that its table covers.
  int64_t newest;
  std::vector<OperatorForm> (*forms)();
};

/// Generated from the files in domains/. The first holds what ONNX Runtime adds to the default domain.
std::span<const Domain> Domains();

}  // namespace mindspore::onnx
