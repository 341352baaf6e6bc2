#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "abstract/abstract_value.h"
#include "ir/anf.h"

namespace mindspore::mindir::reader {

struct Frame;
struct Function;
struct Term;
using TermPtr = std::shared_ptr<const Term>;
using Terms = std::vector<TermPtr>;

/// A value of MindSpore's graph, in terms of ours. Theirs also computes with numbers, tuples and functions, of which
/// only tensors remain once it is read.
struct Term {
  enum class Kind : uint8_t {
    kTensor,
    /// A computed number, as a tensor of rank 0.
    kNumber,
    /// A tuple of numbers whose length is computed, as a tensor of rank 1.
    kNumbers,
    /// A number, a string, a dtype, a monad or None.
    kConstant,
    kTuple,
    /// `function`, with `items` as its first arguments.
    kFunction,
    /// The first of two functions in `items` if `node` holds, else the second.
    kChoice,
  };

  Kind kind = Kind::kTensor;
  /// The value before any op changes it in place. A tuple of sizes may have one too, which holds them all.
  AnfNodePtr node;
  ValuePtr value;
  Terms items;
  const Function *function = nullptr;
  /// Where a function finds its free variables.
  const Frame *frame = nullptr;
  /// The tensor whose memory this one may share, and the value that it had then.
  TermPtr base;
  AnfNodePtr base_value;
  bool is_weight = false;
  /// Tells the terms apart, and grows with time.
  uint64_t serial = NextSerial();

  static uint64_t NextSerial() {
    static std::atomic<uint64_t> count = 0;
    return ++count;
  }
  bool is_computed() const { return kind <= Kind::kNumbers; }
  bool is_number() const {
    return kind == Kind::kNumber || (kind == Kind::kConstant && value->isa<Scalar>() && !value->isa<StringImm>());
  }
  bool is_monad() const { return kind == Kind::kConstant && (value->isa<UMonad>() || value->isa<IOMonad>()); }
  bool is_none() const { return kind == Kind::kConstant && value->isa<None>(); }
};

TermPtr Computed(AnfNodePtr node, Term::Kind kind = Term::Kind::kTensor);
TermPtr Constant(const ValuePtr &value);
TermPtr TupleOf(Terms items);
/// What a fault leaves behind. Nothing follows from it, so the fault is reported once.
TermPtr Unknown();

AnfNodePtr ConstantNode(const ValuePtr &value);
/// A tensor or a number as a node. Throws TypeError for anything else.
AnfNodePtr NodeOf(const Term &term);
const abstract::AbstractTensor &TypeOf(const AnfNodePtr &node);
bool IsUnknown(const Term &term);

/// The elements of a number, a tuple or a small tensor, if they are known before the model runs.
std::optional<std::vector<double>> KnownReals(const Term &term);
std::optional<std::vector<int64_t>> KnownIntegers(const Term &term);

/// Appends all that is no tuple.
void Flatten(const TermPtr &term, Terms &leaves);

}  // namespace mindspore::mindir::reader
