#pragma once

#include "runtime/cuda/arguments.h"

namespace mindspore::runtime::cuda {

/// A kernel that computes each element of its results on its own, for any shapes and strides.
class Map {
 public:
  struct Form {
    std::vector<TypeId> results;
    std::vector<TypeId> operands;
    /// Statements that define `y0`, `y1` and so on from `x0`, `x1` and so on, which are of the wide types, and from
    /// `numbers`. They may run more than once for an element.
    std::string body;
    size_t numbers = 0;
    std::string_view header = "operators.cuh";
  };

  explicit Map(const Form &form);

  /// `arrays` are the results and then the operands, which must broadcast to the first.
  void Run(std::span<const Array *const> arrays, IntSpan numbers = {}) const;
  void Run(std::initializer_list<Array> arrays, IntSpan numbers = {}) const;

 private:
  const Function *function_;
};

inline std::vector<const Array *> PointersTo(std::span<const Array> arrays) {
  std::vector<const Array *> pointers;
  pointers.reserve(arrays.size());
  for (const Array &array : arrays) pointers.push_back(&array);
  return pointers;
}

}  // namespace mindspore::runtime::cuda
