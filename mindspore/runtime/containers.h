#pragma once

// Sequences, maps and optionals while a graph runs. Each travels as one Array, so control flow passes it on like a
// tensor: a sequence or a map as a handle, an empty optional as a mark, and any other optional as what it holds.

#include <span>
#include <vector>

#include "kernels/memory.h"

namespace mindspore::runtime {

/// Immutable. Its tensors are never written to, so sequences share them.
class Sequence {
 public:
  explicit Sequence(std::vector<kernels::Array> tensors);
  /// Null unless `array` is a handle.
  static const Sequence *Of(const kernels::Array &array);

  /// Valid until the next call of `Inserted` on any sequence.
  std::span<const kernels::Array> tensors() const { return std::span(*shared_).first(length_); }
  int64_t length() const { return static_cast<int64_t>(length_); }

  // At the end both take constant time, on average, so that a loop which appends is linear.
  Sequence Inserted(int64_t position, kernels::Array tensor) const;
  Sequence Erased(int64_t position) const;

  kernels::Array Handle() const;

 private:
  /// This sequence is its first `length_` tensors. Longer ones may have added to it.
  std::shared_ptr<std::vector<kernels::Array>> shared_;
  size_t length_;
};

/// One map, or a sequence of maps with the same keys. Immutable, and it owns its arrays and their strings.
struct Maps {
  /// One axis of int64 or strings.
  kernels::Array keys;
  /// A value for each key. A sequence has a row of them for each map.
  kernels::Array values;

  /// Null unless `array` is a handle.
  static const Maps *Of(const kernels::Array &array);

  bool is_sequence() const { return values.rank() == 2; }
  /// The positions of the keys, from the least to the greatest.
  std::vector<int64_t> KeyOrder() const;
  kernels::Array Handle() const;
};

kernels::Array EmptyOptional();
bool IsEmptyOptional(const kernels::Array &array);

/// The same value, which stays as it is whatever happens to the storage of `value`.
kernels::Array Retained(const kernels::Array &value, kernels::MemoryManager &memory);
/// A result for the caller, which shares no tensors or strings with the inputs, the run or other results.
kernels::Array Detached(kernels::Array result, kernels::MemoryManager &memory);

/// How messages name a value of any kind.
std::string ValueText(const kernels::Array &value);

}  // namespace mindspore::runtime
