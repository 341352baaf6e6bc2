#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "abstract/contents.h"
#include "ir/value.h"

namespace mindspore::ops {

class Expansion;
class Inference;

/// A value that an expansion has built.
struct Ref {
  size_t id = 0;
};

/// Checks an op's operands and gives the shapes of its results.
using Rule = void (*)(Inference &);
/// Gives the elements of a small result from those of the operands, or nothing if it cannot.
using Fold = std::optional<abstract::Contents> (*)(Inference &);
/// Gives the results of a composite op in terms of other ops.
using Expand = std::vector<Ref> (*)(Expansion &);

enum class Arity : uint8_t {
  kOne,
  kOptional,
  /// Any number, in last place. As operands they may also come as one tuple.
  kVariadic,
};

/// An operand or a result.
struct Port {
  enum class Kind : uint8_t {
    kTensor,
    /// An integer, a tuple of integers or an integer tensor. Rules see a tensor.
    kIndex,
    /// Any abstract value, which the rule checks.
    kAny,
    /// A tensor, or a number or a bool, which rules see as a tensor of rank 0. Integers count as int64.
    kTensorOrScalar,
  };

  std::string name;
  /// The allowed dtypes. A result that has no variable and more than one of them gets its dtype from the rule.
  TypeSet dtypes = TypeSet::All();
  /// Ports with the same variable, a number from 0 to 3, have the same dtype.
  std::optional<uint8_t> variable;
  Arity arity = Arity::kOne;
  Kind kind = Kind::kTensor;
};

struct AttrDef {
  enum class Kind : uint8_t { kBool, kInt, kFloat, kString, kInts, kFloats, kStrings, kTensor, kIntRows };

  std::string name;
  Kind kind = Kind::kInt;
  /// Null if there is none.
  ValuePtr default_value;
  bool required = false;
  /// The values that a string may have; any if empty.
  std::vector<std::string> choices;
};

enum class OpKind : uint8_t {
  kOther,
  /// An element of the result depends on the one at the same place of each operand, after broadcasting.
  kElementwise,
  /// Keeps the elements and their order.
  kReshape,
  /// Only selects, copies, fills in or counts elements.
  kMove,
  /// Has the operands and the attributes of `ReduceSum`.
  kReduce,
  /// Gives one number for each pair of sub-arrays.
  kPairwise,
  /// Runs a sub-graph any number of times.
  kLoop,
};

/// How to count an op's floating-point operations.
struct Flops {
  enum class Formula : uint8_t {
    kUnknown,
    kExpansion,
    /// `count` for each element of the first result.
    kResult,
    /// One for each element of the first operand.
    kOperand,
    kPool,
    kMatrixProduct,
    kConvolution,
    kTransposedConvolution,
    kConvolutionGradient,
    kRecurrence,
    kAttention,
    kProjectedAttention,
  };

  Formula formula = Formula::kExpansion;
  int count = 1;

  bool is_free() const { return count == 0; }
};

/// Whether MindSpore has an op of this name, without attributes, that computes the same.
enum class MindirForm : uint8_t {
  kNone,
  kSame,
  /// It first converts integers to floats.
  kFloat,
};

/// All that shared code needs to know about an op.
struct OpDef {
  std::string name;
  std::vector<std::string> synonyms;
  std::string doc;
  std::vector<Port> operands;
  std::vector<Port> results;
  std::vector<AttrDef> attrs;
  /// Result `i` has the dtype of operand `i`, or of operand 0 if there is no operand `i`.
  bool same_dtype = false;
  /// Result `i` may share the storage of operand `i`.
  bool in_place = false;
  /// The rule copes with operands of unknown rank. Otherwise it is skipped for them, and the results have none either.
  bool unranked = false;
  /// Equal operands may give different results, because the op is random or works on state.
  bool impure = false;
  /// Its two operands may change places.
  bool commutes = false;
  /// It changes nothing if its result has the type of its first operand. That goes without saying for a reshape.
  bool idle_if_same_type = false;
  OpKind kind = OpKind::kOther;
  Flops flops;
  /// A rule that is written for MindIR goes before this, and so does an expansion when a file is written.
  MindirForm mindir = MindirForm::kNone;
  /// Without a rule, result `i` has the shape of operand `i`, or of operand 0 if there is no operand `i`.
  Rule rule = nullptr;
  Fold fold = nullptr;
  Expand expand = nullptr;

  const AttrDef *FindAttr(std::string_view attr_name) const;
};

/// The attribute that says how many results an op with optional or variadic ones gives.
constexpr std::string_view kResultCount = "result_count";

}  // namespace mindspore::ops
