#pragma once

// Sizes keep their formulas through arithmetic in a dtype that could round them or wrap them around. This records where
// that is taken on trust. Private to the project.

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "abstract/contents.h"
#include "symbolic/facts.h"

namespace mindspore::ops {

/// The integers that `dtype` holds exactly. An int64 leaves room for the arithmetic on conditions.
symbolic::Interval ExactRange(TypeId dtype);

class Assumptions {
 public:
  /// Which formulas are followed without a proof that they fit.
  enum class Trust : uint8_t {
    kAll,
    /// Only those that can be checked before a run.
    kInputSizes,
    /// Only those that fit for all tensors that a machine can hold.
    kNone,
  };
  struct Entry {
    Dim value;
    TypeId dtype;
    size_t origin;
  };

  /// Whether `value` may be taken to lie in the exact range of `dtype`.
  bool Admit(Dim value, TypeId dtype, const symbolic::Facts &facts);

  /// On input sizes, each once.
  const std::vector<Entry> &entries() const { return entries_; }

  Trust trust = Trust::kAll;
  /// The caller's number for the node that is being inferred.
  size_t origin = 0;
  /// Symbols that look like input sizes, but get their values only during a run. May be null.
  absl::flat_hash_set<Dim> *late_symbols = nullptr;

 private:
  absl::flat_hash_set<std::pair<Dim, TypeId>> seen_;
  std::vector<Entry> entries_;
};

/// Whether `value` could leave the exact range of `dtype` for tensors that fit in a machine's memory.
bool MayNotFit(Dim value, TypeId dtype, const symbolic::Facts &facts);

}  // namespace mindspore::ops
