#pragma once

#include "runtime/cuda/arguments.h"

namespace mindspore::runtime::cuda {

/// For each axis, whether the lanes run along it.
using AxisSet = absl::InlinedVector<bool, 8>;

/// A kernel in which a team of threads works on each lane of its arrays. The teams depend only on the shapes and the
/// strides, so sums are the same from run to run.
class Lanes {
 public:
  /// `function` is an instance of a template of source/norms.cuh or source/reductions.cuh.
  Lanes(std::string_view function, size_t arrays);
  /// With a rule for `Reduce`. Several teams then share a lane if there are few.
  static Lanes Reducing(std::string_view rule, size_t arrays);

  /// The arrays must broadcast to the first.
  void Run(const Call &call, std::initializer_list<Array> arrays, const AxisSet &along, double number = 0) const;

 private:
  const Function *function_;
  bool shares_lanes_ = false;
};

/// The axes from `first` to before `end`.
AxisSet AxisRange(size_t rank, size_t first, size_t end);

}  // namespace mindspore::runtime::cuda
