#pragma once

#include <bitset>

#include "runtime/cuda/arguments.h"

namespace mindspore::runtime::cuda {

/// A kernel that computes each element of its results on its own, for any shapes and strides.
class Map {
 public:
  struct Form {
    std::vector<TypeId> results;
    std::vector<TypeId> operands;
    /// Statements that define `y0`, `y1` and so on from `x0`, `x1` and so on, which are of the wide types, and from
    /// `numbers`.
    std::string body;
    size_t numbers = 0;
    std::string_view header = "operators.cuh";
    /// Whether a thread may compute several neighbours. A long body gains nothing by that.
    bool packs = true;
  };

  explicit Map(const Form &form);

  /// `arrays` are the results and then the operands, which must broadcast to the first.
  void Run(std::span<const Array *const> arrays, IntSpan numbers = {}) const;
  void Run(std::initializer_list<Array> arrays, IntSpan numbers = {}) const;

 private:
  const Function *function_;
  int64_t pack_;
  /// For each array, whether it is a `kPlace`.
  std::bitset<64> places_;
};

inline std::vector<const Array *> PointersTo(std::span<const Array> arrays) {
  std::vector<const Array *> pointers;
  pointers.reserve(arrays.size());
  for (const Array &array : arrays) pointers.push_back(&array);
  return pointers;
}

}  // namespace mindspore::runtime::cuda
