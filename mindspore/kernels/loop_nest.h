#pragma once

#include <array>
#include <initializer_list>

#include "kernels/environment.h"

namespace mindspore::kernels {

/// A run of elements in each of several arrays.
struct Row {
  static constexpr size_t kMaxArrays = 4;

  std::array<std::byte *, kMaxArrays> start{};
  /// In elements.
  std::array<int64_t, kMaxArrays> step{};
  int64_t length = 0;

  template <typename T>
  T *data(size_t array) const {
    return reinterpret_cast<T *>(start[array]);
  }
  template <typename T>
  T &at(size_t array, int64_t i) const {
    return data<T>(array)[i * step[array]];
  }
};

/// A loop over axes along which each of several arrays has one stride.
struct MergedLoop {
  int64_t count;
  /// In elements.
  absl::InlinedVector<int64_t, 8> steps;
};
/// Innermost first, and never none.
using Loops = absl::InlinedVector<MergedLoop, 4>;

/// As few loops as visit the elements in the order of `arrays[lead]`, to which the others must broadcast.
Loops MergedLoops(std::span<const Array *const> arrays, size_t lead);

/// Visits the corresponding elements of several arrays, in rows that are as long as their strides allow.
class LoopNest {
 public:
  using Arrays = std::span<const Array *const>;
  using RowBody = absl::FunctionRef<void(const Row &)>;

  LoopNest() = default;
  /// The first array gives the shape and the order of the visit. The others must broadcast to it.
  explicit LoopNest(Arrays arrays);

  /// `arrays` have the shapes and strides of those that the nest was made for.
  void Run(Arrays arrays, Splitter splitter, RowBody body) const;

 private:
  struct Loop {
    int64_t count;
    std::array<int64_t, Row::kMaxArrays> steps;
  };

  void RunRange(Arrays arrays, int64_t begin, int64_t end, RowBody body) const;

  /// Innermost first.
  absl::InlinedVector<Loop, 4> loops_;
  int64_t elements_ = 0;
};

inline void ForEachRow(std::initializer_list<const Array *> arrays, Splitter splitter, LoopNest::RowBody body) {
  LoopNest(arrays).Run(arrays, splitter, body);
}

/// Steps `index` to the next position in row-major order. False if it wraps around to all zeros.
inline bool Advance(Extents &index, IntSpan shape) {
  for (size_t axis = index.size(); axis-- > 0; index[axis] = 0) {
    if (++index[axis] < shape[axis]) return true;
  }
  return false;
}

}  // namespace mindspore::kernels
