#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "abstract/abstract_value.h"
#include "symbolic/condition.h"

namespace mindspore::compiler {

struct Diagnostic {
  enum class Kind : uint8_t { kValueError, kTypeError, kWarning };

  Kind kind = Kind::kValueError;
  /// The first line says what is wrong, and any others add detail.
  std::string message;
  /// `file.py:LINE`, or a node's name.
  std::string where;

  bool is_error() const { return kind != Kind::kWarning; }
};

/// A condition on the input sizes without which the model cannot run.
struct Requirement {
  symbolic::Condition condition;
  /// The op that demands it, and its place. Both are empty if it follows from how the inputs are declared.
  std::string op;
  std::string where;
};

/// A formula of the input sizes that is taken to pass through `dtype` without rounding or wrapping around.
struct Assumption {
  Dim value;
  TypeId dtype;
  std::string op;
  std::string where;
};

struct NamedType {
  std::string name;
  AbstractBasePtr type;
};

/// How much is known about the values that a graph computes.
struct Coverage {
  size_t nodes = 0;
  size_t exact_values = 0;
  /// The rank and the dtype are known, but some size is no formula of the input sizes.
  size_t inexact_values = 0;
  size_t unknown_values = 0;

  void Count(const AbstractBasePtr &value);
};

/// What checking a model finds. It stays valid after the graph is gone.
struct Report {
  std::vector<NamedType> inputs;
  std::vector<NamedType> outputs;
  std::vector<Requirement> requirements;
  /// Every condition that the ops outside branches demanded, unsolved.
  std::vector<Requirement> recorded;
  /// What the formulas rest on, beyond the requirements. The model may well run for sizes that break these.
  std::vector<Assumption> assumptions;
  std::vector<Diagnostic> diagnostics;
  Coverage coverage;
  /// Owns the formulas of the conditions.
  symbolic::ContextPtr context;

  bool ok() const;
  /// Unless `ok`, throws all the errors as one TypeError or ValueError, after the first of them.
  void ThrowIfFaulty() const;
};

}  // namespace mindspore::compiler
